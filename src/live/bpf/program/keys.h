/* Opens and closes the begins that have keys. Each lies in its berth, or else in the table. */
#pragma once

#include "live/bpf/program/pairs.h"

struct place {
	const void *key;
	__u64 hash;
	struct traza_bpf_berth *berth;
};

INLINE bool find_place(struct place *place, const __u64 *key, __u32 size)
{
	__u64 hash = 0;

	for (__u32 i = 0; i < size / sizeof(*key); i++) {
		hash = (hash ^ key[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	place->key = key;
	place->hash = hash | 1ULL << 63;
	place->berth = element(&traza_berths, hash >> 32 & setup.berth_mask);
	return place->berth;
}

INLINE struct traza_bpf_frame *berth_frame(const struct place *place)
{
	return (struct traza_bpf_frame *)place->berth->frame;
}

INLINE __u64 berth_hash(const struct place *place)
{
	return *(volatile __u64 *)&place->berth->hash;
}

/* Makes the berth busy, if it has @hash. */
INLINE bool take_berth(const struct place *place, __u64 hash)
{
	return berth_hash(place) == hash &&
	       __sync_val_compare_and_swap(&place->berth->hash, hash, TRAZA_BPF_BERTH_BUSY) == hash;
}

/* A swap, for its order: whoever takes the berth next finds the frame whole. */
INLINE void leave_berth(const struct place *place, __u64 hash)
{
	__sync_lock_test_and_set(&place->berth->hash, hash);
}

INLINE struct traza_bpf_frame *find_spilled(const struct place *place)
{
	return place->berth->spilled ? bpf_map_lookup_elem(&traza_begins, place->key) : NULL;
}

/* Returns false if another CPU was faster. */
INLINE bool delete_spilled(const struct place *place)
{
	if (bpf_map_delete_elem(&traza_begins, place->key))
		return false;
	__sync_fetch_and_add(&place->berth->spilled, -1);
	return true;
}

/* Gives up the open begin of this key, if there is one. */
INLINE void vacate(struct hit *hit, const struct place *place)
{
	struct traza_bpf_frame *old = find_spilled(place);

	if (old) {
		bool refused = old->refused;

		if (delete_spilled(place) && !refused)
			increment(&hit->cpu->unmatched_begins);
	}
	if (take_berth(place, place->hash)) {
		give_up(hit, berth_frame(place));
		leave_berth(place, TRAZA_BPF_BERTH_FREE);
	}
}

/* With all else full, it takes the berth from an older begin, which may never end. */
INLINE void put_begin(struct hit *hit, const struct place *place,
		      const struct traza_bpf_frame *frame)
{
	if (!take_berth(place, TRAZA_BPF_BERTH_FREE)) {
		if (!bpf_map_update_elem(&traza_begins, place->key, frame, BPF_NOEXIST)) {
			increment(&place->berth->spilled);
			return;
		}

		__u64 older = berth_hash(place);
		bool evicts =
			!frame->refused && older > TRAZA_BPF_BERTH_BUSY && take_berth(place, older);

		if (!(evicts ? berth_frame(place) : frame)->refused)
			increment(&hit->cpu->untracked);
		if (!evicts)
			return;
	}
	copy(berth_frame(place), frame, setup.frame_size);
	leave_berth(place, place->hash);
}

/* These two expect a lane. */

/* Even a begin from outside the target displaces an open one, which its end would else close. */
INLINE void begin_by_key(enum form form, struct hit *hit, bool belongs)
{
	struct traza_bpf_frame *frame = (struct traza_bpf_frame *)hit->lane->frame;
	struct place place;

	take_record(hit, frame->data + setup.group_key_size);
	if (belongs)
		open_frame(form, hit, frame);
	if (plan.lacks_key) {
		if (belongs)
			give_up(hit, frame);
		return;
	}
	put_pair_key(hit, hit->lane->key);
	if (!find_place(&place, (const __u64 *)hit->lane->key, setup.pair_key_size))
		return;
	vacate(hit, &place);
	if (belongs)
		put_begin(hit, &place, frame);
}

/* Takes what is needed of @open, whose room is reused once it is closed. */
INLINE void take_begin(enum form form, struct hit *hit, const struct traza_bpf_frame *open)
{
	struct traza_bpf_frame *frame = (struct traza_bpf_frame *)hit->lane->frame;

	hit->time = bpf_ktime_get_ns();
	measure(hit, open);
	frame->refused = open->refused;
	/* The threshold only rises meanwhile. */
	if (form & DETAILED || may_be_worst(hit))
		copy(frame, open, setup.frame_size);
}

/* Returns false if the end has no begin. */
INLINE bool end_by_key(enum form form, struct hit *hit)
{
	struct traza_bpf_frame *frame = (struct traza_bpf_frame *)hit->lane->frame;
	struct place place;

	if (plan.lacks_key)
		return false;
	take_record(hit, hit->lane->record);
	put_pair_key(hit, hit->lane->key);
	if (!find_place(&place, (const __u64 *)hit->lane->key, setup.pair_key_size))
		return false;
	if (take_berth(&place, place.hash)) {
		take_begin(form, hit, berth_frame(&place));
		leave_berth(&place, TRAZA_BPF_BERTH_FREE);
	} else {
		struct traza_bpf_frame *open = find_spilled(&place);

		if (!open)
			return false;
		take_begin(form, hit, open);
		if (!delete_spilled(&place))
			return false;
	}
	if (!frame->refused)
		judge_pair(form, hit, frame);
	return true;
}
