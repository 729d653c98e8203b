/*
 * Joins the tracepoints of modules to the probes of providers. Either may come or go first, and
 * both may be there twice. No thread could switch a tracepoint on later, so it is on while it has a
 * probe.
 */
#include <pthread.h>

#include "pool/system.h"
#include "standin/export.h"
#include "standin/probe.h"
#include "standin/readers.h"

#define BUCKETS 4096

struct offer {
	struct traza_ust_probe probe;
	struct offer *next; /* in its bucket */
};

struct demand {
	struct lttng_ust_tracepoint *tracepoint;
	struct demand *next;
};

struct lttng_ust_registered_probe {
	size_t count;
	struct offer offers[];
};

struct module {
	struct lttng_ust_tracepoint *const *tracepoints;
	struct module *next;
	size_t count;
	struct demand demands[];
};

static struct bucket {
	struct offer *offers;
	struct demand *demands;
} buckets[BUCKETS];
static struct module *modules;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* A provider aborts the program if it is given none. */
static struct lttng_ust_registered_probe refused;

TRAZA_UST_EXPORT int
lttng_ust_tracepoint_module_register(struct lttng_ust_tracepoint *const *tracepoints, int count);
TRAZA_UST_EXPORT int
lttng_ust_tracepoint_module_unregister(struct lttng_ust_tracepoint *const *tracepoints);

static struct bucket *bucket_of(const char *provider, const char *name)
{
	uint32_t hash = 0;

	for (const char *at = provider; *at; at++)
		hash = hash * 31 + (uint8_t)*at;
	for (const char *at = name; *at; at++)
		hash = hash * 31 + (uint8_t)*at;
	return &buckets[hash % BUCKETS];
}

static struct bucket *bucket_of_offer(const struct offer *offer)
{
	return bucket_of(offer->probe.event->probe_desc->provider_name,
			 offer->probe.event->event_name);
}

/* A probe takes the tracepoint's arguments on trust, so they must be the same. */
static bool suits(const struct lttng_ust_event_desc *event,
		  const struct lttng_ust_tracepoint *tracepoint)
{
	return strcmp(event->event_name, tracepoint->event_name) == 0 &&
	       strcmp(event->probe_desc->provider_name, tracepoint->provider_name) == 0 &&
	       strcmp(event->tp_class->signature, tracepoint->signature) == 0;
}

static uintptr_t distance(const void *a, const void *b)
{
	return MAX((uintptr_t)a, (uintptr_t)b) - MIN((uintptr_t)a, (uintptr_t)b);
}

static void hook(struct lttng_ust_tracepoint *tracepoint, struct offer *offer)
{
	/* Release, pairs with the tracepoint's load: the probe is whole. */
	__atomic_store_n(&tracepoint->probes, offer ? offer->probe.hook.probes : NULL,
			 __ATOMIC_RELEASE);
	__atomic_store_n(&tracepoint->state, offer != NULL, __ATOMIC_RELAXED);
}

/* Of two providers, the nearer is in the tracepoint's own module if either is. */
static void satisfy(const struct bucket *bucket, struct lttng_ust_tracepoint *tracepoint)
{
	struct offer *best = NULL;

	for (struct offer *offer = bucket->offers; offer; offer = offer->next) {
		if (suits(offer->probe.event, tracepoint) &&
		    (!best || distance(offer->probe.event, tracepoint) <
				      distance(best->probe.event, tracepoint)))
			best = offer;
	}
	hook(tracepoint, best);
}

static void satisfy_all(const struct bucket *bucket)
{
	for (struct demand *demand = bucket->demands; demand; demand = demand->next)
		satisfy(bucket, demand->tracepoint);
}

static struct lttng_ust_registered_probe *refuse(const struct lttng_ust_probe_desc *provider)
{
	char major[12];

	traza_put_decimal(major, provider->major);
	traza_ust_complain((const char *[]){
		"traza: warning: the LTTng provider ", provider->provider_name,
		" is not recorded: it has ABI ", major, ", and this Traza knows ", TRAZA_UST_KNOWN,
		". Build it with one of those, or set TRAZA_NO_STANDIN=1 and record it with LTTng.\n",
		NULL });
	return &refused;
}

struct lttng_ust_registered_probe *lttng_ust_probe_register(const struct lttng_ust_probe_desc *desc)
{
	if (!traza_ust_knows(desc))
		return refuse(desc);

	struct lttng_ust_registered_probe *provider =
		malloc(sizeof(*provider) + desc->nr_events * sizeof(*provider->offers));

	if (!provider)
		return &refused;
	provider->count = desc->nr_events;
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < provider->count; i++) {
		struct offer *offer = &provider->offers[i];

		traza_ust_probe_init(&offer->probe, desc->event_desc[i]);

		struct bucket *bucket = bucket_of_offer(offer);

		offer->next = bucket->offers;
		bucket->offers = offer;
		satisfy_all(bucket);
	}
	pthread_mutex_unlock(&lock);
	return provider;
}

void lttng_ust_probe_unregister(struct lttng_ust_registered_probe *reg_probe)
{
	if (!reg_probe || reg_probe == &refused)
		return;
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < reg_probe->count; i++) {
		struct bucket *bucket = bucket_of_offer(&reg_probe->offers[i]);
		struct offer **link = &bucket->offers;

		while (*link != &reg_probe->offers[i])
			link = &(*link)->next;
		*link = (*link)->next;
		satisfy_all(bucket);
	}

	bool left = traza_ust_readers_wait();

	pthread_mutex_unlock(&lock);
	if (left)
		free(reg_probe);
}

int lttng_ust_tracepoint_module_register(struct lttng_ust_tracepoint *const *tracepoints, int count)
{
	struct module *module = malloc(sizeof(*module) + (size_t)count * sizeof(*module->demands));

	if (!module)
		return -ENOMEM;
	pthread_mutex_lock(&lock);
	*module = (struct module){ tracepoints, modules };
	modules = module;
	for (int i = 0; i < count; i++) {
		struct lttng_ust_tracepoint *tracepoint = tracepoints[i];

		if (!tracepoint || !tracepoint->provider_name || !tracepoint->event_name)
			continue;

		struct bucket *bucket =
			bucket_of(tracepoint->provider_name, tracepoint->event_name);
		struct demand *demand = &module->demands[module->count++];

		*demand = (struct demand){ tracepoint, bucket->demands };
		bucket->demands = demand;
		satisfy(bucket, tracepoint);
	}
	pthread_mutex_unlock(&lock);
	return 0;
}

/* Two modules share a tracepoint where one's symbol overrides the other's. */
static void withdraw(struct demand *demand)
{
	struct lttng_ust_tracepoint *tracepoint = demand->tracepoint;
	struct demand **link =
		&bucket_of(tracepoint->provider_name, tracepoint->event_name)->demands;
	bool shared = false;

	while (*link) {
		if (*link == demand) {
			*link = demand->next;
			continue;
		}
		shared |= (*link)->tracepoint == tracepoint;
		link = &(*link)->next;
	}
	if (!shared)
		hook(tracepoint, NULL);
}

int lttng_ust_tracepoint_module_unregister(struct lttng_ust_tracepoint *const *tracepoints)
{
	struct module **link = &modules;

	pthread_mutex_lock(&lock);
	while (*link && (*link)->tracepoints != tracepoints)
		link = &(*link)->next;

	struct module *module = *link;

	if (module)
		*link = module->next;
	for (size_t i = 0; module && i < module->count; i++)
		withdraw(&module->demands[i]);
	pthread_mutex_unlock(&lock);
	free(module);
	return 0;
}

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
}

static void in_parent(void)
{
	pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
	traza_ust_readers_forget_others();
	pthread_mutex_unlock(&lock);
}

__attribute__((constructor(102))) static void at_load(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}
