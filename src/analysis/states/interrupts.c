/* The handlers of interrupts and softirqs. */
#include "analysis/states/model.h"

static const char *const softirq_names[TRAZA_SOFTIRQS] = {
	"HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
	"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU",
};

/* Devices that share a line are told apart by name, and lines of one name by number. */
const struct traza_irq *traza_irq_get(struct traza_states *states, const char *name, size_t length,
				      int64_t number, bool soft)
{
	struct {
		int64_t number;
		char soft;
		char name[119];
	} key = { number, (char)soft };
	const char *made;

	length = MIN(length, sizeof(key.name));
	memcpy(key.name, name, length);

	size_t head = offsetof(__typeof__(key), name);
	struct traza_irq *irq = traza_states_named(states, &states->irqs, (const char *)&key,
						   head + length, sizeof(*irq), &made);

	if (made) {
		*irq = (struct traza_irq){ states->irqs.count, soft, number, made + head };
		traza_states_list(states, &states->irqs, irq);
	}
	return irq;
}

void traza_core_forget_raises(struct traza_core *core)
{
	for (size_t i = 0; i < TRAZA_SOFTIRQS; i++)
		core->raised[i] = TRAZA_TIME_MIN;
}

/* That of the event in hand, or -1. */
static int softirq_number(struct traza_states *states)
{
	int64_t number = traza_slot_number(states, TRAZA_SLOT_UNIT, -1);

	return number >= 0 && number < TRAZA_SOFTIRQS ? (int)number : -1;
}

static void enter_softirq(struct traza_states *states, struct traza_core *core)
{
	int number = softirq_number(states);

	if (number < 0)
		return;

	const char *name = softirq_names[number] ?: "softirq";

	if (!states->softirqs[number])
		states->softirqs[number] = traza_irq_get(states, name, strlen(name), number, true);
	core->hard.irq = NULL;
	core->soft = (struct traza_handler){ states->softirqs[number], core->raised[number],
					     states->time };
	core->raised[number] = TRAZA_TIME_MIN;
}

static const struct traza_irq *find_hard(struct traza_states *states)
{
	struct traza_binding *binding = states->binding;

	if (binding->stem) {
		if (!binding->subject)
			binding->subject = traza_irq_get(states, binding->stem,
							 strlen(binding->stem), -1, false);
		return binding->subject;
	}

	struct traza_value name = traza_slot_text(states, TRAZA_SLOT_NAME);

	return traza_irq_get(states, name.text, name.count,
			     traza_slot_number(states, TRAZA_SLOT_UNIT, -1), false);
}

void traza_take_handler_entry(struct traza_states *states)
{
	struct traza_core *core = states->core;
	enum traza_part part = states->binding->part;

	/* Each exit is the part after its entry. With no exits, a handler would never end. */
	if (!states->binding->dialect->has[part + 1])
		return;
	traza_core_close(states, core, states->time);
	if (part == TRAZA_PART_SOFTIRQ_ENTRY)
		enter_softirq(states, core);
	else
		core->hard =
			(struct traza_handler){ find_hard(states), TRAZA_TIME_MIN, states->time };
	core->completed = NULL;
	traza_core_open(states, core);
}

void traza_take_handler_exit(struct traza_states *states)
{
	struct traza_core *core = states->core;
	struct traza_handler *handler =
		states->binding->part == TRAZA_PART_SOFTIRQ_EXIT ? &core->soft : &core->hard;
	struct traza_interrupt run = { handler->irq, &core->cpu, handler->raised, handler->begin,
				       states->time };

	if (!handler->irq)
		return;
	traza_core_close(states, core, states->time);
	handler->irq = NULL;
	core->completed = NULL;
	traza_core_open(states, core);
	if (run.irq->number == traza_slot_number(states, TRAZA_SLOT_UNIT, -1))
		TRAZA_TELL(states, on_interrupt, &run);
}

/* A softirq that is raised again before it runs still runs once. */
void traza_take_raise(struct traza_states *states)
{
	int number = softirq_number(states);

	if (number >= 0 && states->core->raised[number] == TRAZA_TIME_MIN)
		states->core->raised[number] = states->time;
}

void traza_take_timer(struct traza_states *states)
{
	states->core->in_timer = states->binding->part == TRAZA_PART_TIMER_ENTRY &&
				 states->binding->dialect->has[TRAZA_PART_TIMER_EXIT];
}
