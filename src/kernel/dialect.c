#include "kernel/dialect.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define PRIORITY_OFFSET 100

struct draft {
	struct traza_kevent *event;
	const struct traza_dialect_field *fields;
	size_t count;
};

static bool ends_with(const char *text, const char *end)
{
	size_t length = strlen(text);

	return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

static const struct traza_kfield *declared(const struct draft *draft, const char *name)
{
	for (size_t i = 0; i < draft->count; i++) {
		if (strcmp(draft->fields[i].field.source, name) == 0)
			return &draft->fields[i].field;
	}
	return NULL;
}

static struct traza_kfield *add(const struct draft *draft, const struct traza_kfield *field)
{
	struct traza_kfield *added = &draft->event->fields[draft->event->field_count++];

	*added = *field;
	return added;
}

static void add_common(const struct draft *draft, const char *source, const char *name)
{
	const struct traza_kfield *field = declared(draft, source);

	if (field)
		snprintf(add(draft, field)->name, sizeof(field->name), "%s", name);
}

static bool is_address_or_mask(const char *name)
{
	return traza_is_among(name, " ip address addr start end brk call_site ptr error_code ") ||
	       ends_with(name, "_addr") || ends_with(name, "_ip") || ends_with(name, "_flags");
}

/* Keeps the low @width bytes of the register in which an argument came. */
static void narrow(struct traza_kfield *field, uint8_t width, bool is_signed)
{
	width = (uint8_t)MIN(width, field->size);
	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		field->offset = (uint16_t)(field->offset + field->size - width);
	field->size = field->width = width;
	field->is_signed = is_signed;
}

/* The format gives every argument the size of a register, and no sign. */
static void type_argument(struct traza_kfield *field, const char *type)
{
	if (strncmp(type, "const ", 6) == 0)
		type += 6;
	if (strchr(type, '*') ||
	    traza_is_among(type, " cap_user_header_t cap_user_data_t aio_context_t "))
		field->style = TRAZA_KFIELD_HEX;
	else if (strcmp(type, "unsigned int") == 0 || strncmp(type, "enum ", 5) == 0 ||
		 traza_is_among(type, " unsigned u32 __u32 uint uid_t gid_t qid_t "))
		narrow(field, 4, false);
	else if (
		traza_is_among(
			type,
			" int s32 __s32 pid_t clockid_t timer_t mqd_t key_t key_serial_t rwf_t ") ||
		strcmp(field->name, "fd") == 0)
		narrow(field, 4, true);
	else if (traza_is_among(type, " umode_t old_uid_t old_gid_t "))
		narrow(field, 2, false);
	else if (traza_is_among(type, " off_t loff_t ssize_t s64 __s64 ") ||
		 strcmp(type, "long") == 0)
		field->is_signed = true;
}

static bool names_a_file(const char *call, const char *name)
{
	return traza_is_among(name,
			      " filename pathname path oldname newname from_pathname to_pathname"
			      " new_root put_old special specialfile dir_name u_name library ") ||
	       (strcmp(name, "name") == 0 &&
		traza_is_among(call, " acct umount name_to_handle_at "));
}

/* A recent kernel copies what some arguments point to. Names are kept, and a program's data not. */
static void find_text(const struct draft *draft, const char *call, struct traza_kfield *field)
{
	char name[sizeof(field->name) + 8];

	snprintf(name, sizeof(name), "__%s_val", field->name);

	const struct traza_kfield *copy = declared(draft, name);
	bool is_file = names_a_file(call, field->name);

	if (copy &&
	    (is_file || (traza_is_among(field->name, " name uname dev_name type _fs_name _key ") &&
			 !traza_is_among(call, " sethostname setdomainname ")))) {
		struct traza_kfield text = *copy;

		memcpy(text.name, field->name, sizeof(text.name));
		text.argument = field->argument;
		*field = text;
	} else if (is_file) {
		field->kind = TRAZA_KFIELD_TEXT;
		field->place = TRAZA_KFIELD_USER;
		field->style = TRAZA_KFIELD_DECIMAL;
	}
}

static void add_call_field(const struct draft *draft, const struct traza_dialect_field *from)
{
	const char *call = strchr(draft->event->point.event + strlen("sys_"), '_');
	bool entry = strncmp(draft->event->point.event, "sys_enter_", 10) == 0;

	if (!call || from->field.offset == draft->event->number_offset ||
	    from->field.kind != TRAZA_KFIELD_INTEGER)
		return;

	struct traza_kfield *field = add(draft, &from->field);

	if (!entry) {
		if (traza_is_among(call + 1, " mmap mremap brk shmat "))
			field->style = TRAZA_KFIELD_HEX;
		return;
	}
	field->argument = (int8_t)(draft->event->field_count - 1);
	type_argument(field, from->type);
	if (strstr(from->type, "char *") && !strstr(from->type, "*const"))
		find_text(draft, call + 1, field);
	if (field->kind == TRAZA_KFIELD_INTEGER && field->width == field->source_size &&
	    !field->is_signed && is_address_or_mask(field->name))
		field->style = TRAZA_KFIELD_HEX;
}

static void change(struct traza_kfield *field, enum traza_kfield_change how, uint8_t width,
		   bool is_signed)
{
	field->kind = TRAZA_KFIELD_INTEGER;
	field->change = how;
	field->width = width;
	field->is_signed = is_signed;
}

/* The kernel says pid for a thread. A fork tells the processes too. */
static void rename_thread(const struct draft *draft, struct traza_kfield *field)
{
	size_t length = strlen(field->name);

	if (strcmp(field->name, "pid") != 0 && !ends_with(field->name, "_pid"))
		return;
	if (strcmp(draft->event->point.event, "sched_process_fork") == 0 &&
	    traza_is_among(field->name, " parent_pid child_pid "))
		change(add(draft, field), TRAZA_KFIELD_PROCESS, 4, true);
	field->name[length - 3] = 't';
}

static void add_field(const struct draft *draft, const struct traza_kfield *from)
{
	const char *group = draft->event->point.group;
	struct traza_kfield *field = add(draft, from);

	if (strcmp(group, "block") == 0 && strcmp(field->name, "rwbs") == 0 &&
	    field->kind == TRAZA_KFIELD_TEXT)
		change(field, TRAZA_KFIELD_RWBS, 2, false);
	if (from->kind != TRAZA_KFIELD_INTEGER)
		return;
	if (field->width >= 4 && !field->is_signed && is_address_or_mask(field->name))
		field->style = TRAZA_KFIELD_HEX;
	if (strcmp(group, "sched") != 0)
		return;
	if (ends_with(field->name, "prio"))
		change(field, TRAZA_KFIELD_PRIORITY, 1, true);
	else if (strcmp(field->name, "prev_state") == 0)
		change(field, TRAZA_KFIELD_STATE, 1, false);
	else
		rename_thread(draft, field);
}

void traza_dialect_apply(struct traza_kevent *event, const struct traza_dialect_field *fields,
			 size_t count)
{
	const struct draft draft = { event, fields, count };
	const struct traza_kfield *number = declared(&draft, "__syscall_nr");
	bool is_call = number && strcmp(event->point.group, "syscalls") == 0;

	event->number_offset = is_call ? number->offset : 0;
	for (size_t i = 0; i < count; i++) {
		const struct traza_kfield *field = &fields[i].field;

		if (strcmp(field->source, "common_type") == 0)
			event->type_offset = field->offset;
		if (strcmp(field->source, "common_pid") == 0)
			event->tid_offset = field->offset;
		if (fields[i].common || strncmp(field->source, "__probe_", 8) == 0)
			continue;
		if (is_call)
			add_call_field(&draft, &fields[i]);
		else
			add_field(&draft, field);
	}
	/* Who asked for a block request; and whether it was an interrupt that woke a thread. */
	if (strcmp(event->point.group, "block") == 0 && declared(&draft, "comm") &&
	    !declared(&draft, "tid"))
		add_common(&draft, "common_pid", "tid");
	else if (traza_is_among(event->point.event, " sched_waking sched_wakeup "))
		add_common(&draft, "common_flags", "common_flags");
}

/*
 * The kernel reports one bit of "SDTtXZPI", or the bit after them for a thread that was preempted.
 * LTTng's tools read the values of older kernels: 0 for any runnable thread, and 64 for a dead one.
 */
static int64_t translate_state(int64_t state)
{
	enum {
		SLEEPING = 1,
		KEPT = 0x0f,
		ENDED = 0x30,
		PARKED_OR_IDLE = 0xc0,
		DEAD = 64
	};

	if (state & ENDED)
		return DEAD;
	return state & PARKED_OR_IDLE ? SLEEPING : state & KEPT;
}

int64_t traza_kfield_translate(const struct traza_kfield *field, int64_t raw)
{
	if (field->change == TRAZA_KFIELD_PRIORITY)
		return raw - PRIORITY_OFFSET;
	return field->change == TRAZA_KFIELD_STATE ? translate_state(raw) : raw;
}

/* The letters are [F]OPERATION[F][A][S][M], where each F means something else. */
uint32_t traza_dialect_rwbs(const char *letters, size_t length)
{
	enum {
		FLUSH = 1 << 8,
		FUA = 1 << 9,
		PREFLUSH = 1 << 10
	};
	static const char plain[] = "WDRA.SME"; /* by bit */
	uint32_t bits = 0;
	size_t operation = length > 1 && letters[0] == 'F' && strchr("WDRFN", letters[1]);

	for (size_t i = 0; i < length; i++) {
		const char *known = memchr(plain, letters[i], sizeof(plain) - 1);

		if (letters[i] == 'F')
			bits |= i < operation ? PREFLUSH : i == operation ? FLUSH : FUA;
		else if (known)
			bits |= 1U << (known - plain);
	}
	return bits;
}
