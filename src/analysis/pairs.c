#include "analysis/pairs.h"

#include <string.h>

#include "ctf/fields.h"
#include "ctf/table.h"

#define BUCKET_BITS 16
#define NONE 0 /* node 0 is never used */

/* Nodes of these classes are no begins: they say when a thread or a process last lost events. */
#define THREAD_GAP UINT32_MAX
#define PROCESS_GAP (UINT32_MAX - 1)

struct identity {
	uint64_t key; /* the thread, or the first field */
	uint32_t pid;
	uint32_t class; /* twice the index, and 1 more if it is keyed */
};

/* A bucket lists its nodes newest first, so the first match is the innermost open begin. */
struct node {
	struct identity identity;
	int64_t time;
	uint64_t age; /* from pairs->clock */
	uint32_t next;
	bool marked;
};

struct role {
	bool known;
	uint8_t pairing;
	uint32_t class;
	struct traza_path *key; /* NULL unless it is keyed, and has a field */
};

struct traza_pairs {
	struct role *roles; /* by kind */
	size_t role_capacity;
	struct traza_span_class *classes;
	size_t class_count;
	size_t class_capacity;
	struct traza_table names; /* to 1 + the index of a class */

	struct node *nodes;
	size_t node_count; /* that were ever used */
	size_t node_capacity;
	uint32_t free_nodes;
	uint32_t latest;
	uint32_t open;
	uint64_t clock;
	uint64_t last_gap;    /* the ages at the latest gap of any thread, */
	uint64_t last_damage; /* and at the latest damage */

	uint64_t *serials; /* by stream: the last packet whose gap was noted */
	size_t serial_capacity;
	struct traza_fields fields;
	uint32_t buckets[1 << BUCKET_BITS];
};

unsigned int traza_kind_pairing(const struct traza_kind *kind)
{
	static const struct {
		const char *uri;
		unsigned int pairing;
	} uris[] = {
		{ "traza:scope_begin", TRAZA_PAIRING_BEGIN },
		{ "traza:scope_end", TRAZA_PAIRING_END },
		{ "traza:begin", TRAZA_PAIRING_BEGIN | TRAZA_PAIRING_KEYED },
		{ "traza:end", TRAZA_PAIRING_END | TRAZA_PAIRING_KEYED },
	};
	const struct traza_event_class *class = kind->class;

	for (size_t i = 0; class->emf_uri && class->stream->clock && i < TRAZA_COUNT(uris); i++) {
		if (strcmp(class->emf_uri, uris[i].uri) == 0)
			return uris[i].pairing;
	}
	return 0;
}

struct traza_error *traza_pairs_new(struct traza_pairs **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return traza_error_nomem();
	(*out)->node_count = 1;
	return NULL;
}

static struct traza_error *find_key(const struct traza_kind *kind, struct traza_path **key)
{
	const struct traza_field_class *payload = kind->class->payload;

	for (uint32_t i = 0; payload && i < payload->member_count; i++) {
		if (payload->members[i].class->mark != TRAZA_MARK_LENGTH)
			return traza_path_new(kind, payload->members[i].name, key);
	}
	return NULL;
}

TRAZA_NOINLINE static struct traza_error *learn_role(struct traza_pairs *pairs,
						     const struct traza_kind *kind)
{
	if (!traza_array_reserve(&pairs->roles, &pairs->role_capacity, kind->index + 1,
				 sizeof(*pairs->roles)))
		return traza_error_nomem();

	struct role *role = &pairs->roles[kind->index];

	role->pairing = (uint8_t)traza_kind_pairing(kind);
	role->known = !role->pairing;
	if (role->known)
		return NULL;

	const char *suffix = role->pairing & TRAZA_PAIRING_BEGIN ? "_begin" : "_end";
	const char *last = strrchr(kind->name, '_');
	size_t length = last && strcmp(last, suffix) == 0 ? (size_t)(last - kind->name)
							  : strlen(kind->name);
	void **number = traza_table_put(&pairs->names, NULL, kind->name, length);

	if (!number || !traza_array_reserve(&pairs->classes, &pairs->class_capacity,
					    pairs->class_count + 1, sizeof(*pairs->classes)))
		return traza_error_nomem();
	if (!*number) {
		pairs->classes[pairs->class_count].name = strndup(kind->name, length);
		if (!pairs->classes[pairs->class_count].name)
			return traza_error_nomem();
		*number = (void *)(uintptr_t)++pairs->class_count;
	}
	role->class = (uint32_t)((uintptr_t)*number - 1);
	role->known = true;
	return role->pairing & TRAZA_PAIRING_KEYED ? find_key(kind, &role->key) : NULL;
}

TRAZA_INLINE uint32_t *bucket_of(struct traza_pairs *pairs, struct identity identity)
{
	uint64_t owner = (uint64_t)identity.class << 32 | identity.pid;
	uint64_t hash = identity.key * 0x9e3779b97f4a7c15 + owner * 0xc2b2ae3d27d4eb4f;

	return &pairs->buckets[hash >> (64 - BUCKET_BITS)];
}

/* The link that leads to the newest node of @identity; it holds NONE if there is none. */
TRAZA_INLINE uint32_t *find(struct traza_pairs *pairs, struct identity identity)
{
	uint32_t *link = bucket_of(pairs, identity);

	for (; *link != NONE; link = &pairs->nodes[*link].next) {
		const struct identity *other = &pairs->nodes[*link].identity;

		if (other->key == identity.key && other->pid == identity.pid &&
		    other->class == identity.class)
			break;
	}
	return link;
}

TRAZA_INLINE void unlink_node(struct traza_pairs *pairs, uint32_t *link)
{
	uint32_t index = *link;

	*link = pairs->nodes[index].next;
	pairs->nodes[index].next = pairs->free_nodes;
	pairs->free_nodes = index;
	pairs->open--;
}

static void give_up(struct traza_pairs *pairs, uint32_t *link)
{
	const struct node *node = &pairs->nodes[*link];

	if (node->marked)
		pairs->classes[node->identity.class / 2].unmatched_begins++;
	unlink_node(pairs, link);
}

/* Gives up the nodes that are no younger than @age, and returns the age of the oldest left. */
static uint64_t sweep(struct traza_pairs *pairs, uint64_t age)
{
	uint64_t oldest = pairs->clock;

	for (size_t i = 0; pairs->open && i < TRAZA_COUNT(pairs->buckets); i++) {
		for (uint32_t *link = &pairs->buckets[i]; *link != NONE;) {
			struct node *node = &pairs->nodes[*link];

			if (node->age <= age) {
				give_up(pairs, link);
			} else {
				oldest = MIN(oldest, node->age);
				link = &node->next;
			}
		}
	}
	return oldest;
}

TRAZA_NOINLINE static bool add_free_node(struct traza_pairs *pairs)
{
	if (pairs->node_count < TRAZA_MAX_OPEN_BEGINS) {
		if (!traza_array_reserve(&pairs->nodes, &pairs->node_capacity,
					 pairs->node_count + 1, sizeof(*pairs->nodes)))
			return false;
		pairs->free_nodes = (uint32_t)pairs->node_count++;
		return true;
	}
	for (uint64_t oldest = sweep(pairs, 0); pairs->open > TRAZA_MAX_OPEN_BEGINS / 4 * 3;)
		oldest = sweep(pairs, oldest + (pairs->clock - oldest) / 2);
	return true;
}

TRAZA_INLINE bool push(struct traza_pairs *pairs, struct identity identity, int64_t time)
{
	if (TRAZA_UNLIKELY(pairs->free_nodes == NONE) && !add_free_node(pairs))
		return false;

	uint32_t *bucket = bucket_of(pairs, identity);
	struct node *node = &pairs->nodes[pairs->free_nodes];

	pairs->latest = pairs->free_nodes;
	pairs->free_nodes = node->next;
	*node = (struct node){ identity, time, ++pairs->clock, *bucket, false };
	*bucket = pairs->latest;
	pairs->open++;
	return true;
}

static struct identity gap_of(const struct traza_origin *origin, bool keyed)
{
	return (struct identity){ keyed ? 0 : (uint64_t)origin->tid, (uint32_t)origin->pid,
				  keyed ? PROCESS_GAP : THREAD_GAP };
}

struct traza_error *traza_pairs_take_gap(struct traza_pairs *pairs,
					 const struct traza_origin *origin)
{
	for (int keyed = 0; keyed < 2; keyed++) {
		struct identity gap = gap_of(origin, keyed);
		uint32_t *link = find(pairs, gap);

		if (*link != NONE)
			unlink_node(pairs, link);
		if (!push(pairs, gap, 0))
			return traza_error_nomem();
	}
	pairs->last_gap = pairs->clock;
	return NULL;
}

TRAZA_NOINLINE static struct traza_error *note_gap(struct traza_pairs *pairs,
						   const struct traza_packet *packet)
{
	if (!traza_array_reserve(&pairs->serials, &pairs->serial_capacity, packet->stream + 1,
				 sizeof(*pairs->serials)))
		return traza_error_nomem();
	if (pairs->serials[packet->stream] == packet->serial)
		return NULL;
	pairs->serials[packet->stream] = packet->serial;
	if (packet->after_damage)
		pairs->last_damage = ++pairs->clock;
	return packet->after_gap ? traza_pairs_take_gap(pairs, &packet->origin) : NULL;
}

/* Whether the true end of @begin, and a later begin, could both have been lost. */
static bool spans_gap(struct traza_pairs *pairs, const struct node *begin,
		      const struct traza_origin *origin)
{
	uint32_t gap = *find(pairs, gap_of(origin, begin->identity.class % 2));

	return begin->age < pairs->last_damage ||
	       (gap != NONE && begin->age < pairs->nodes[gap].age);
}

/* A number is its own key, and text or bytes are hashed. */
static uint64_t key_of(const struct traza_value *field)
{
	uint64_t hash = 0xcbf29ce484222325;

	if (field->class && field->class->kind <= TRAZA_FIELD_VARINT)
		return field->u;
	if (!field->class || (field->class->kind >= TRAZA_FIELD_STRUCT && !field->packed))
		return 0;
	for (uint32_t i = 0; i < field->count; i++) {
		hash ^= field->packed ? traza_value_element(field, i).u : field->bytes[i];
		hash *= 0x100000001b3;
	}
	return hash;
}

static struct traza_error *take_half(struct traza_pairs *pairs, const struct traza_event *event,
				     struct traza_span *span)
{
	const struct traza_origin *origin = &event->packet->origin;
	bool keyed = span->pairing & TRAZA_PAIRING_KEYED;
	const struct traza_path *key = pairs->roles[event->kind->index].key;
	bool direct = key && traza_path_is_direct(key);
	struct traza_origin own;

	if ((key && !direct) || traza_kind_has_origin(event->kind)) {
		TRAZA_TRY(traza_fields_decode(&pairs->fields, event));
		own = traza_event_origin(event, &pairs->fields);
		origin = &own;
	}

	struct identity identity = { keyed ? 0 : (uint64_t)origin->tid, (uint32_t)origin->pid,
				     span->class * 2 + keyed };

	if (key) {
		struct traza_value field;

		if (direct)
			traza_path_read(key, event, &field);
		else
			field = traza_path_get(key, &pairs->fields);
		identity.key = key_of(&field);
	}
	if (span->pairing & TRAZA_PAIRING_BEGIN) {
		if (!push(pairs, identity, event->time))
			return traza_error_nomem();
		span->slot = pairs->latest;
		return NULL;
	}

	uint32_t *link = find(pairs, identity);

	if (*link == NONE)
		return NULL;

	const struct node *begin = &pairs->nodes[*link];

	if (event->time < begin->time || (begin->age < MAX(pairs->last_gap, pairs->last_damage) &&
					  spans_gap(pairs, begin, origin))) {
		give_up(pairs, link);
		return NULL;
	}
	span->duration = (int64_t)MIN((uint64_t)event->time - (uint64_t)begin->time, INT64_MAX);
	span->marked = begin->marked;
	span->slot = *link;
	unlink_node(pairs, link);
	return NULL;
}

struct traza_error *traza_pairs_classify(struct traza_pairs *pairs, const struct traza_kind *kind,
					 struct traza_span *span)
{
	if (TRAZA_UNLIKELY(kind->index >= pairs->role_capacity || !pairs->roles[kind->index].known))
		TRAZA_TRY(learn_role(pairs, kind));

	const struct role *role = &pairs->roles[kind->index];

	*span = (struct traza_span){ role->pairing, role->class, -1 };
	return NULL;
}

struct traza_error *traza_pairs_take(struct traza_pairs *pairs, const struct traza_event *event,
				     struct traza_span *span)
{
	if (TRAZA_UNLIKELY(event->packet->after_gap | event->packet->after_damage))
		TRAZA_TRY(note_gap(pairs, event->packet));
	TRAZA_TRY(traza_pairs_classify(pairs, event->kind, span));
	return span->pairing ? take_half(pairs, event, span) : NULL;
}

void traza_pairs_mark(struct traza_pairs *pairs)
{
	pairs->nodes[pairs->latest].marked = true;
}

void traza_pairs_finish(struct traza_pairs *pairs)
{
	sweep(pairs, UINT64_MAX);
}

const struct traza_span_class *traza_pairs_class(const struct traza_pairs *pairs, size_t index)
{
	return index < pairs->class_count ? &pairs->classes[index] : NULL;
}

void traza_pairs_free(struct traza_pairs *pairs)
{
	if (!pairs)
		return;
	for (size_t i = 0; i < pairs->class_count; i++)
		free(pairs->classes[i].name);
	for (size_t i = 0; i < pairs->role_capacity; i++)
		traza_path_free(pairs->roles[i].key);
	traza_table_cleanup(&pairs->names);
	traza_fields_cleanup(&pairs->fields);
	free(pairs->classes);
	free(pairs->roles);
	free(pairs->nodes);
	free(pairs->serials);
	free(pairs);
}
