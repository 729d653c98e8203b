#include "tracer/publish.h"

#include "tracer/store.h"

#define PROBES_MAX 1024 /* far more than a half-full index needs */

static bool holds(const struct traza_class_table *table, uint32_t id,
		  const struct traza_class_record *record)
{
	if (id >= TRAZA_CLASSES_MAX)
		return false;

	uint32_t at = atomic_load_explicit(&table->directory[id], memory_order_acquire) - 1;

	return at <= sizeof(table->area) - record->size &&
	       memcmp(table->area + at, record, record->size) == 0;
}

/* Takes @amount from a counter that must not pass @limit. Returns where it stood, or @limit. */
static uint32_t reserve(_Atomic uint32_t *counter, uint32_t amount, uint32_t limit)
{
	if (atomic_load(counter) > limit - amount)
		return limit;

	uint32_t at = atomic_fetch_add(counter, amount);

	return at > limit - amount ? limit : at;
}

static uint16_t add(struct traza_class_table *table, const struct traza_class_record *record)
{
	uint32_t at = reserve(&table->used, record->size, sizeof(table->area));
	uint32_t id = at < sizeof(table->area) ? reserve(&table->count, 1, TRAZA_CLASSES_MAX)
					       : TRAZA_CLASSES_MAX;

	if (id == TRAZA_CLASSES_MAX) {
		atomic_fetch_add(&table->refused, 1);
		return TRAZA_NO_CLASS_ID;
	}
	memcpy(table->area + at, record, record->size);
	/* Release, pairs with holds() and with the recorder: the record is whole. */
	atomic_store_explicit(&table->directory[id], at + 1, memory_order_release);
	return (uint16_t)id;
}

/* Nobody waits here. Two processes that add one class at once both use the first one's id. */
uint16_t traza_publish_class(const struct traza_attachment *attachment,
			     const struct traza_class_record *record)
{
	struct traza_class_table *table = &attachment->pool->classes;
	uint32_t hash = traza_store_hash(record, record->size);
	uint16_t mine = TRAZA_NO_CLASS_ID;

	for (uint32_t i = 0; i < PROBES_MAX; i++) {
		_Atomic uint16_t *entry = &table->index[(hash + i) % TRAZA_COUNT(table->index)];
		uint16_t found = atomic_load(entry);

		if (found == 0) {
			if (mine == TRAZA_NO_CLASS_ID)
				mine = add(table, record);
			if (mine == TRAZA_NO_CLASS_ID ||
			    atomic_compare_exchange_strong(entry, &found, mine + 1))
				return mine;
		}
		if (holds(table, found - 1U, record))
			return found - 1;
	}
	return mine;
}

void traza_publish_failure(const struct traza_attachment *attachment, int code)
{
	atomic_store(&attachment->slot->refused_errno, (uint32_t)code);
	atomic_fetch_add(&attachment->slot->refused[TRAZA_REFUSAL_SYSTEM], 1);
}
