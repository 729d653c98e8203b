/* Takes up the kernel half of a recorder that has died. */
#pragma once

#include "record/kernel/saving.h"

/*
 * Sets *@out to the half of the recording @id, or to NULL if it had none. With @stop, its instances
 * are turned off. One that cannot be saved any more can still be removed.
 */
struct traza_error *traza_krescue_open(int folder, uint64_t id, bool stop,
				       struct traza_khalf **out);
/* Whether it may have any to save. Accepts NULL. */
bool traza_krescue_has_events(const struct traza_khalf *half);
/* The piece that it last wrote to. */
uint32_t traza_krescue_piece(const struct traza_khalf *half);
/* Adds the events that wait in its rings and files to the counts of a status. */
void traza_krescue_add_totals(const struct traza_khalf *half, struct traza_totals *totals);

/* Takes up its own trace, in the recording's folder @home, where @piece was being written. */
struct traza_error *traza_krescue_resume(struct traza_khalf *half, int home, uint32_t piece);
/* Completes that trace, if it was taken up, and starts one in the folder @home for what is left. */
struct traza_error *traza_krescue_divert(struct traza_khalf *half, int home, uint64_t *elsewhere);
/*
 * Saves what is left, and adds that to *@recovered. On a full disk the trace stays unfinished, and
 * nothing is lost. An error is damage: the trace is closed without what the kernel's rings held.
 */
struct traza_error *traza_krescue_complete(struct traza_khalf *half, uint64_t *recovered);

/* Removes what recorders have left in the kernel that no entry names. Returns how many had. */
struct traza_error *traza_krescue_sweep(int folder, json_object *known_ids, size_t *count);
