#include "record/classes.h"

static uint32_t fixed_size_of(const struct traza_class_record *record)
{
	uint32_t size = 0;

	if (record->is_packed)
		return UINT32_MAX;
	for (unsigned int i = 0; i < record->count; i++) {
		if (traza_type_is_text(record->types[i]) || traza_type_is_counted(record->types[i]))
			return UINT32_MAX;
		size += traza_type_width(record->types[i]);
	}
	return size;
}

static bool take(struct traza_classes *classes, const struct traza_class_table *table, size_t id,
		 size_t at)
{
	struct traza_class_parts parts;
	size_t room = at < sizeof(table->area) ? sizeof(table->area) - at : 0;
	size_t size = room >= sizeof(uint32_t) ? traza_get_integer(table->area + at, 4) : 0;

	/* Honest records do not overlap, which bounds what a scribble can make us allocate. */
	if (size < sizeof(struct traza_class_record) || size > MIN(room, TRAZA_CLASS_SIZE_MAX) ||
	    size > sizeof(table->area) - classes->bytes) {
		classes->spoilt = true;
		return true;
	}

	TRAZA_AUTO(heap) struct traza_class_record *record = malloc(size);

	if (!record)
		return false;
	memcpy(record, table->area + at, size);
	classes->bytes += size;
	if (!traza_class_parse(record, size, &parts)) {
		classes->spoilt = true;
		return true;
	}
	classes->entries[id].fixed_size = fixed_size_of(record);
	classes->entries[id].record = TRAZA_MOVE(record);
	classes->known++;
	return true;
}

bool traza_classes_update(struct traza_classes *classes, const struct traza_class_table *table)
{
	size_t count = atomic_load(&table->count);

	classes->spoilt |= count < classes->count;
	count = MIN(MAX(count, classes->count), TRAZA_CLASSES_MAX);
	if (!traza_array_reserve(&classes->entries, &classes->capacity, count,
				 sizeof(*classes->entries)))
		return false;
	classes->count = count;
	/* An id may be taken long before it is published, or never be. */
	for (size_t id = 0; id < count && classes->known < count; id++) {
		if (classes->entries[id].record)
			continue;

		/* Acquire, pairs with the program's store: the record is whole. */
		size_t at = atomic_load_explicit(&table->directory[id], memory_order_acquire);

		if (at && !take(classes, table, id, at - 1))
			return false;
	}
	return true;
}

size_t traza_classes_measure(const struct traza_classes *classes, const char *at, size_t room,
			     uint64_t *time)
{
	uint32_t id = 0;
	size_t header = traza_get_header(at, room, &id, time);

	if (header == 0 || id >= classes->count || !classes->entries[id].record)
		return 0;

	const struct traza_classes_entry *entry = &classes->entries[id];
	size_t fields = entry->fixed_size != UINT32_MAX
				? entry->fixed_size
				: traza_class_measure(entry->record, at + header, room - header);

	return fields <= room - header ? header + fields : 0;
}

void traza_classes_cleanup(struct traza_classes *classes)
{
	for (size_t id = 0; id < classes->count; id++)
		free(classes->entries[id].record);
	free(classes->entries);
	*classes = (struct traza_classes){ 0 };
}
