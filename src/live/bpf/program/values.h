/* Takes an event's record, and reads fields and variables as the plan describes them. */
#pragma once

#include "live/bpf/program/target.h"

typedef const volatile struct traza_bpf_value value_t;

INLINE __u64 load(const char *at, __u32 size)
{
	if (size == 8)
		return *(const __u64 *)at;
	if (size == 4)
		return *(const __u32 *)at;
	return size == 2 ? *(const __u16 *)at : *(const __u8 *)at;
}

INLINE __u64 load_field(const struct hit *hit, value_t *value)
{
	__u64 bits = load(hit->record + value->at, value->size);
	__u32 unused = 64 - 8 * value->size;

	return value->kind == TRAZA_BPF_SIGNED ? (__s64)(bits << unused) >> unused : bits;
}

INLINE __u64 translate_state(__u64 raw)
{
	__u64 bits = traza_top_bit(raw * 2 + 1);

	barrier_var(bits); /* Keeps the bound below where the verifier can see it. */
	return setup.states[bits % TRAZA_BPF_STATES];
}

OUTLINE __u64 read_integer(const struct hit *hit, value_t *value)
{
	switch (value->source) {
	case TRAZA_BPF_FROM_RECORD:
		return load_field(hit, value) + value->add;
	case TRAZA_BPF_FROM_STATE:
		return translate_state(load_field(hit, value));
	case TRAZA_BPF_FROM_PID:
		return current_ids() >> 32;
	case TRAZA_BPF_FROM_TID:
		return (__u32)current_ids();
	case TRAZA_BPF_FROM_CPU:
		return hit->cpu_number;
	case TRAZA_BPF_FROM_DURATION:
		return hit->duration;
	case TRAZA_BPF_FROM_NAME:
		return hit->tag.name;
	default:
		return value->add;
	}
}

INLINE const void *address_of(const struct hit *hit, value_t *value)
{
	return (const void *)(load(hit->record + value->at, value->size) + value->add);
}

/* Writes a text and its NUL to the @size bytes at @to. One that cannot be read is empty. */
OUTLINE long read_text(const struct hit *hit, value_t *value, char *to, __u32 size)
{
	to[0] = '\0';
	switch (value->source) {
	case TRAZA_BPF_FROM_COMM:
		return bpf_get_current_comm(to, 16);
	case TRAZA_BPF_FROM_USER:
		return bpf_probe_read_user_str(to, size, address_of(hit, value));
	case TRAZA_BPF_FROM_KERNEL:
		return bpf_probe_read_kernel_str(to, size, address_of(hit, value));
	case TRAZA_BPF_FROM_LOCATOR: {
		__u64 place = (load(hit->record + value->at, 4) & 0xffff) + value->add;
		__u64 start;

		/* The verifier lets nothing but a constant be added to the context's address. */
		copy(&start, &hit->event, sizeof(start));
		return bpf_probe_read_kernel_str(to, size, (const void *)(start + place));
	}
	default:
		return bpf_probe_read_kernel_str(to, value->size < size ? value->size + 1 : size,
						 hit->record + value->at);
	}
}

/*
 * Fills one slot of a key, wholly, since keys compare by their bytes. The commonest values take no
 * call, which is dear where the kernel guards each return against speculation.
 */
INLINE void put_value(const struct hit *hit, value_t *value, char *to, __u32 size)
{
	if (size > 16) {
		copy(to, ZEROS, size);
	} else {
		*(__u64 *)to = 0;
		*(__u64 *)(to + size - 8) = 0;
	}
	if (value->source == TRAZA_BPF_FROM_COMM)
		bpf_get_current_comm(to, 16);
	else if (value->kind >= TRAZA_BPF_STRING)
		read_text(hit, value, to, size);
	else if (value->source == TRAZA_BPF_FROM_RECORD)
		*(__u64 *)to = load_field(hit, value) + value->add;
	else
		*(__u64 *)to = read_integer(hit, value);
}

OUTLINE void take_steps(const struct hit *hit)
{
	for (__u32 i = 0; i < plan.step_count; i++) {
		const volatile struct traza_bpf_step *step = &plan.steps[i];
		char *to = hit->record + step->to;

		if (step->from.kind != TRAZA_BPF_ABSENT) {
			read_text(hit, &step->from, to, step->size);
			continue;
		}

		const char *address = address_of(hit, &step->from);

		if (step->scale)
			address += load(hit->record + step->index_at, 8) * step->scale;
		if (step->from.source == TRAZA_BPF_FROM_USER)
			bpf_probe_read_user(to, step->size, address);
		else
			bpf_probe_read_kernel(to, step->size, address);
	}
}

INLINE void take_record(struct hit *hit, char *record)
{
	hit->record = record;
	if (plan.raw_size)
		copy(record, hit->raw, plan.raw_size);
	if (plan.step_count)
		take_steps(hit);
}

/* A begin or a counted event fills the whole @key; an end, the terms that its begin lacked. */
OUTLINE void put_group_key(const struct hit *hit, char *key)
{
	if (plan.role != TRAZA_BPF_END)
		*(__u64 *)key = 0;
	for (__u32 i = 0; i < setup.by_count; i++) {
		value_t *value = &plan.by[i];

		if (plan.role == TRAZA_BPF_END && (value->kind == TRAZA_BPF_ABSENT || key[i]))
			continue;
		key[i] = value->kind;
		put_value(hit, value, key + setup.by_slots[i].at, setup.by_slots[i].size);
	}
}

INLINE void put_pair_key(const struct hit *hit, char *key)
{
	*(__u64 *)key = setup.same_name ? hit->tag.name : 0;
	for (__u32 i = 0; i < setup.key_count; i++)
		put_value(hit, &plan.keys[i], key + setup.key_slots[i].at, setup.key_slots[i].size);
}
