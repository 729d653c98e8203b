#include "record/stretch.h"

struct traza_stretch traza_stretch_take(struct traza_stretch *run,
					const struct traza_classes *classes, uint64_t bytes,
					uint64_t until)
{
	struct traza_segment *rest = &run->segment;
	struct traza_stretch head = *run;
	uint64_t time = rest->begin;

	if (rest->size <= bytes && rest->end <= until) {
		rest->events = rest->size = 0;
		return head;
	}
	head.segment.events = head.segment.size = 0;
	while (rest->events > 0) {
		uint32_t size =
			(uint32_t)traza_classes_measure(classes, run->bytes, rest->size, &time);

		if (size == 0)
			break;
		rest->begin = time;
		if (head.segment.size + size > bytes || time > until)
			break;
		head.segment.events++;
		head.segment.size += size;
		head.segment.end = time;
		run->bytes += size;
		rest->first++;
		rest->events--;
		rest->size -= size;
		rest->gap = false;
	}
	return head;
}
