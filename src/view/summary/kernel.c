#include "view/summary/kernel.h"

#include <inttypes.h>
#include <stdio.h>

#define NAME_BYTES 160

TRAZA_NOINLINE static uint32_t add_label(struct traza_kernel_chart *kernel,
					 enum traza_label_class class, const char *prefix,
					 const char *text)
{
	char whole[NAME_BYTES];

	snprintf(whole, sizeof(whole), "%s%s", prefix, text);

	uint32_t label = traza_chart_label(kernel->chart, class, whole);

	if (!traza_idmap_put(&kernel->labels[class], (uintptr_t)text,
			     (void *)((uintptr_t)label + 1)))
		traza_chart_fail(kernel->chart, traza_error_nomem());
	return label;
}

/* Within a class, @text must always come with the same @prefix. */
TRAZA_INLINE uint32_t label_of(struct traza_kernel_chart *kernel, enum traza_label_class class,
			       const char *prefix, const char *text)
{
	void *known = traza_idmap_get(&kernel->labels[class], (uintptr_t)text);

	return TRAZA_LIKELY(known) ? (uint32_t)((uintptr_t)known - 1)
				   : add_label(kernel, class, prefix, text);
}

TRAZA_NOINLINE static struct traza_known_thread *meet(struct traza_kernel_chart *kernel,
						      const struct traza_thread *thread)
{
	if (!thread || thread->tid <= 0)
		return NULL;
	if (!traza_array_reserve(&kernel->threads, &kernel->thread_capacity, thread->index + 1,
				 sizeof(*kernel->threads))) {
		traza_chart_fail(kernel->chart, traza_error_nomem());
		return NULL;
	}

	struct traza_known_thread *known = &kernel->threads[thread->index];

	known->row = known->row ?: traza_chart_row(kernel->chart, TRAZA_ROW_THREAD, thread->tid);
	return known;
}

TRAZA_INLINE struct traza_known_thread *know(struct traza_kernel_chart *kernel,
					     const struct traza_thread *thread)
{
	if (TRAZA_LIKELY(thread && thread->index < kernel->thread_capacity &&
			 kernel->threads[thread->index].row))
		return &kernel->threads[thread->index];
	return meet(kernel, thread);
}

struct traza_chart_row *traza_kernel_chart_row(struct traza_kernel_chart *kernel,
					       const struct traza_thread *thread)
{
	const struct traza_known_thread *known = know(kernel, thread);

	return known ? known->row : NULL;
}

static uint32_t running_label(struct traza_kernel_chart *kernel,
			      const struct traza_interval *interval)
{
	if (interval->irq)
		return label_of(kernel, TRAZA_LABEL_INTERRUPTED, "interrupted by ",
				interval->irq->name);
	if (interval->call)
		return label_of(kernel, TRAZA_LABEL_SYSCALL, "", interval->call->type->name);
	if (interval->mode == TRAZA_MODE_TRAP)
		return label_of(kernel, TRAZA_LABEL_SYSCALL, "", "page fault");
	if (interval->mode == TRAZA_MODE_KERNEL || interval->mode == TRAZA_MODE_SYSCALL)
		return label_of(kernel, TRAZA_LABEL_SYSCALL, "", "in the kernel");
	return label_of(kernel, TRAZA_LABEL_RUNNING, "", "running");
}

static uint32_t state_label(struct traza_kernel_chart *kernel,
			    const struct traza_interval *interval)
{
	enum traza_label_class blocked =
		interval->uninterruptible ? TRAZA_LABEL_IO : TRAZA_LABEL_BLOCKED;

	switch (interval->status) {
	case TRAZA_STATUS_RUNNING:
		return running_label(kernel, interval);
	case TRAZA_STATUS_WOKEN:
		return label_of(kernel, TRAZA_LABEL_WAITING, "", "waiting for a CPU");
	case TRAZA_STATUS_PREEMPTED:
		return label_of(kernel, TRAZA_LABEL_WAITING, "", "preempted");
	case TRAZA_STATUS_BLOCKED:
		if (interval->call)
			return label_of(kernel, blocked, "blocked in ", interval->call->type->name);
		return label_of(kernel, blocked, "",
				interval->mode == TRAZA_MODE_TRAP ? "blocked in a page fault"
								  : "blocked");
	default:
		return label_of(kernel, TRAZA_LABEL_UNKNOWN, "", "unknown");
	}
}

static struct traza_error *on_thread(void *context, const struct traza_interval *interval)
{
	struct traza_kernel_chart *kernel = context;
	struct traza_chart_row *row =
		interval->thread->traced ? traza_kernel_chart_row(kernel, interval->thread) : NULL;
	struct traza_stripe stripe = { interval->begin, interval->end };

	if (!row ||
	    (interval->status == TRAZA_STATUS_UNKNOWN && !row->lanes[TRAZA_LANE_STATE].capacity))
		return NULL;
	stripe.label = state_label(kernel, interval);
	traza_chart_add(kernel->chart, row, TRAZA_LANE_STATE, 0, stripe);

	const struct traza_chart_row *waker =
		interval->status == TRAZA_STATUS_WOKEN
			? traza_kernel_chart_row(kernel, interval->waker.thread)
			: NULL;

	if (waker) {
		stripe.label = waker->index * 2;
		traza_chart_add(kernel->chart, row, TRAZA_LANE_WAKEUP, 0, stripe);
	}
	return NULL;
}

static uint32_t thread_label(struct traza_kernel_chart *kernel, const struct traza_thread *thread,
			     struct traza_known_thread *known)
{
	struct traza_chart *chart = kernel->chart;
	char text[NAME_BYTES];

	if (known->name == thread->name)
		return known->label;
	snprintf(text, sizeof(text), "%s (%" PRId64 ")", thread->name[0] ? thread->name : "thread",
		 thread->tid);
	known->name = thread->name;
	known->label = traza_chart_label(chart, TRAZA_LABEL_THREAD, text);
	if (!chart->error)
		chart->labels[known->label / 2].tid = thread->tid;
	return known->label;
}

static uint32_t irq_label(struct traza_kernel_chart *kernel, const struct traza_irq *irq)
{
	return label_of(kernel, irq->soft ? TRAZA_LABEL_SOFTIRQ : TRAZA_LABEL_IRQ, "", irq->name);
}

static struct traza_error *on_cpu(void *context, const struct traza_interval *interval)
{
	struct traza_kernel_chart *kernel = context;
	struct traza_chart_row *row =
		traza_chart_row(kernel->chart, TRAZA_ROW_CPU, interval->cpu->number);
	struct traza_known_thread *known = know(kernel, interval->thread);
	struct traza_stripe stripe = { interval->begin, interval->end };

	if (interval->irq)
		stripe.label = irq_label(kernel, interval->irq);
	else if (interval->status == TRAZA_STATUS_UNKNOWN)
		stripe.label = label_of(kernel, TRAZA_LABEL_UNKNOWN, "", "unknown");
	else if (interval->status == TRAZA_STATUS_RUNNING && known)
		stripe.label = thread_label(kernel, interval->thread, known);
	else
		return NULL;
	traza_chart_extend(kernel->chart, row, TRAZA_LANE_RUNNING, stripe);
	return NULL;
}

static struct traza_error *on_call(void *context, const struct traza_system_call *call)
{
	struct traza_kernel_chart *kernel = context;

	traza_chart_add(kernel->chart, traza_kernel_chart_row(kernel, call->thread),
			TRAZA_LANE_SYSCALL, 0,
			(struct traza_stripe){
				call->begin, call->end,
				label_of(kernel, TRAZA_LABEL_SYSCALL, "", call->type->name) });
	return NULL;
}

static struct traza_chart_row *irq_row(struct traza_chart *chart, const struct traza_irq *irq)
{
	return traza_chart_row(chart, irq->soft ? TRAZA_ROW_SOFTIRQ : TRAZA_ROW_IRQ,
			       (int64_t)irq->index);
}

static struct traza_error *on_interrupt(void *context, const struct traza_interrupt *run)
{
	struct traza_kernel_chart *kernel = context;

	traza_chart_fit(kernel->chart, irq_row(kernel->chart, run->irq), TRAZA_LANE_HANDLER,
			(struct traza_stripe){ run->begin, run->end, irq_label(kernel, run->irq) });
	return NULL;
}

static struct traza_error *on_request(void *context, const struct traza_block_request *request)
{
	struct traza_kernel_chart *kernel = context;
	const char *what = request->io == TRAZA_IO_READ	   ? "read"
			   : request->io == TRAZA_IO_WRITE ? "write"
			   : request->io == TRAZA_IO_SYNC  ? "flush"
							   : "other";

	traza_chart_fit(
		kernel->chart,
		traza_chart_row(kernel->chart, TRAZA_ROW_DEVICE, (int64_t)request->device->index),
		TRAZA_LANE_REQUEST,
		(struct traza_stripe){ request->issued, request->completed,
				       label_of(kernel, TRAZA_LABEL_REQUEST, "", what) });
	return NULL;
}

struct traza_error *traza_kernel_chart_start(struct traza_kernel_chart *kernel,
					     const struct traza_reader *reader)
{
	const struct traza_observer observer = { kernel,
						 on_thread,
						 on_cpu,
						 on_call,
						 .on_interrupt = on_interrupt,
						 .on_request = on_request };

	return traza_states_new(reader, &observer, &kernel->states);
}

static void name_threads(struct traza_kernel_chart *kernel)
{
	const struct traza_thread *thread;

	for (size_t i = 0; (thread = traza_states_thread(kernel->states, i)); i++) {
		struct traza_chart_row *row = traza_idmap_get(
			&kernel->chart->row_maps[TRAZA_ROW_THREAD], (uint64_t)thread->tid);

		if (!row || thread->tid <= 0)
			continue;
		traza_chart_name(kernel->chart, &row->name, thread->name, NAME_BYTES);
		if (thread->process) {
			row->pid = thread->process->tid;
			traza_chart_name(kernel->chart, &row->process, thread->process->name,
					 NAME_BYTES);
		}
	}
}

static void name_resources(struct traza_kernel_chart *kernel)
{
	struct traza_chart *chart = kernel->chart;
	char name[NAME_BYTES];

	for (size_t i = 0; i < chart->row_count; i++) {
		struct traza_chart_row *row = chart->rows[i];

		if (row->kind == TRAZA_ROW_THREAD)
			continue;
		if (row->kind == TRAZA_ROW_CPU) {
			snprintf(name, sizeof(name), "CPU %" PRId64, row->number);
		} else if (row->kind == TRAZA_ROW_DEVICE) {
			snprintf(name, sizeof(name), "%s",
				 traza_states_device(kernel->states, (size_t)row->number)->name);
		} else {
			const struct traza_irq *irq =
				traza_states_irq(kernel->states, (size_t)row->number);

			row->number = irq->number;
			if (irq->soft || irq->number < 0)
				snprintf(name, sizeof(name), "%s", irq->name);
			else
				snprintf(name, sizeof(name), "%s (%" PRId64 ")", irq->name,
					 irq->number);
		}
		traza_chart_name(chart, &row->name, name, sizeof(name));
	}
}

struct traza_error *traza_kernel_chart_finish(struct traza_kernel_chart *kernel)
{
	TRAZA_TRY(traza_states_finish(kernel->states, TRAZA_TIME_MIN));
	name_threads(kernel);
	name_resources(kernel);
	return TRAZA_MOVE(kernel->chart->error);
}

void traza_kernel_chart_cleanup(struct traza_kernel_chart *kernel)
{
	for (size_t i = 0; i < TRAZA_LABEL_CLASSES; i++)
		traza_idmap_cleanup(&kernel->labels[i]);
	traza_states_free(kernel->states);
	free(kernel->threads);
}
