/* Adds a pair or an event to its group, and keeps the worst cases. */
#pragma once

#include "live/bpf/program/values.h"

/* More than enough: each failure means that another CPU has just set a record. */
#define RAISE_TRIES 8

/* What one event or pair adds. */
struct sample {
	__u64 magnitude;
	__u64 negative;
	__u64 in_histogram;
};

INLINE void add_to_total(struct traza_bpf_total *total, __u64 value, bool is_signed)
{
	__u64 before = __sync_fetch_and_add((__u64 *)&total->low, value);
	__u64 after = before + value;
	__u64 overflowed = (~(before ^ value) & (before ^ after)) >> 63;
	__s64 wraps = overflowed * (1 - 2 * (value >> 63)) + (is_signed ? 0 : value >> 63);

	if (wraps)
		__sync_fetch_and_add(&total->wraps, wraps);
}

OUTLINE void raise_to(__u64 *record, __u64 value)
{
	__u64 seen = *(volatile __u64 *)record;

#pragma nounroll
	for (int i = 0; i < RAISE_TRIES && seen < value; i++)
		seen = __sync_val_compare_and_swap(record, seen, value);
}

INLINE void add_to_range(struct traza_bpf_range *range, __u64 value)
{
	add_to_total(&range->total, value, false);
	if (value > range->max)
		raise_to(&range->max, value);
	if (~value > range->inverted_min)
		raise_to(&range->inverted_min, ~value);
}

/* The bucket comes last, and is read first: what the reader finds in it is in the range too. */
INLINE void add_to_tally(enum form form, const struct hit *hit, struct traza_bpf_tally *tally,
			 __u64 *counter, const struct sample *sample)
{
	if (!(form & ENDS) && plan.sum.kind != TRAZA_BPF_ABSENT)
		add_to_total(&tally->sum, read_integer(hit, &plan.sum),
			     plan.sum.kind == TRAZA_BPF_SIGNED);
	if (sample->in_histogram)
		add_to_range(&tally->ranges[sample->negative & 1], sample->magnitude);
	increment(counter);
}

/* Returns false if there is no room for the group, or for its bucket. */
OUTLINE bool add_to_group(const struct hit *hit, const char *key, const struct sample *sample)
{
	struct traza_bpf_tally *group = find_or_add(&traza_groups, key);

	if (!group)
		return false;

	__u64 *counter = &group->count;

	if (sample->in_histogram) {
		if (!group->id)
			__sync_val_compare_and_swap(
				&group->id, 0,
				(hit->cpu_number + 1) << 40 |
					__sync_fetch_and_add(&hit->cpu->groups_made, 1));

		struct traza_bpf_cell cell = { group->id, sample->negative,
					       traza_bucket_of(sample->magnitude) };

		counter = find_or_add(&traza_cells, &cell);
		if (!counter)
			return false;
	}
	add_to_tally(DETAILED, hit, group, counter, sample);
	return true;
}

INLINE void add_sample(enum form form, const struct hit *hit, const char *key,
		       const struct sample *sample)
{
	struct traza_bpf_tally *tally = &hit->cpu->tally;
	__u64 *counter = &tally->count;

	if (GROUPS(form) && add_to_group(hit, key, sample))
		return;
	if (sample->in_histogram) {
		__u64 *buckets =
			element(&traza_buckets, hit->cpu_number * setup.signs + sample->negative);
		__u64 bucket = traza_bucket_of(sample->magnitude);

		barrier_var(bucket); /* The compiler knows its bound, but the verifier does not. */
		if (!buckets || bucket >= TRAZA_BUCKET_COUNT)
			return;
		counter = &buckets[bucket];
	}
	add_to_tally(form, hit, tally, counter, sample);
}

INLINE void identify(struct traza_bpf_frame *frame)
{
	__u64 ids = current_ids();

	frame->pid = ids >> 32;
	frame->tid = ids;
	bpf_get_current_comm(frame->comm, sizeof(frame->comm));
}

/* The kernel has read the names by now, so they are in memory. */
INLINE void read_files(const struct traza_bpf_frame *frame, char *to)
{
	for (int i = 0; i < TRAZA_BPF_FILES; i++, to += TRAZA_BPF_TEXT) {
		__u64 place = frame->tag.files[i];
		const void *name = NULL;

		if (place)
			copy(&name, frame->data + setup.group_key_size + (place - 1), sizeof(name));
		bpf_probe_read_user_str(to, TRAZA_BPF_TEXT, name);
	}
}

INLINE volatile __u64 *least_rank(struct traza_bpf_lane *lane)
{
	__u64 least = *(volatile __u64 *)&lane->least;

	barrier_var(least);
	return &lane->worst[least < TRAZA_BPF_WORST ? least : 0];
}

/* Puts the pair in the place of the least of its lane's cases. */
OUTLINE void keep_case(const struct hit *hit, const struct traza_bpf_frame *frame)
{
	struct traza_bpf_lane *lane = hit->lane;
	struct traza_bpf_case *kept =
		element(&traza_cases, hit->lane_number * setup.worst + lane->least);

	if (!kept)
		return;

	char *end_record = (char *)kept->data + setup.frame_size;

	__sync_lock_test_and_set(&kept->rank, 0);
	kept->end.bits = hit->tag.bits;
	copy(kept->data, frame, setup.frame_size);
	copy(end_record, hit->record, setup.end_size);
	if (setup.by_thread)
		identify((struct traza_bpf_frame *)kept->data);
	if (setup.reads_files)
		read_files(frame, end_record + setup.end_size);
	__sync_lock_test_and_set(&kept->rank, hit->duration + 1);

	*least_rank(lane) = hit->duration + 1;
	for (__u32 i = 0; i < setup.worst; i++) {
		if (lane->worst[i] < *least_rank(lane))
			lane->least = i;
	}
	raise_to(&hit->cpu->threshold, *least_rank(lane));
}
