/*
 * The rest of what LTTng's three libraries export, so that whatever links them still loads. Most of
 * it looks after threads, descriptors and clocks that Traza does not have.
 */
#include <errno.h>
#include <stdio.h>

#include "base/util.h"
#include "standin/export.h"

#define FUNCTION(type, name, ...)                \
	TRAZA_UST_EXPORT type name(__VA_ARGS__); \
	type name(__VA_ARGS__)

/* They ignore their arguments, which every calling convention of Linux allows. */
#define NOTHING(name)             \
	FUNCTION(int, name, void) \
	{                         \
		return 0;         \
	}
#define REFUSED(name)             \
	FUNCTION(int, name, void) \
	{                         \
		return -ENOSYS;   \
	}

NOTHING(lttng_ust_after_fork_child)
NOTHING(lttng_ust_after_fork_parent)
NOTHING(lttng_ust_after_setegid)
NOTHING(lttng_ust_after_seteuid)
NOTHING(lttng_ust_after_setgid)
NOTHING(lttng_ust_after_setns)
NOTHING(lttng_ust_after_setregid)
NOTHING(lttng_ust_after_setresgid)
NOTHING(lttng_ust_after_setresuid)
NOTHING(lttng_ust_after_setreuid)
NOTHING(lttng_ust_after_setuid)
NOTHING(lttng_ust_after_unshare)
NOTHING(lttng_ust_before_fork)
NOTHING(lttng_ust_cancelstate_disable_pop)
NOTHING(lttng_ust_cancelstate_disable_push)
NOTHING(lttng_ust_common_alloc_tls)
NOTHING(lttng_ust_common_ctor)
NOTHING(lttng_ust_common_init_thread)
NOTHING(lttng_ust_context_procname_reset)
NOTHING(lttng_ust_context_provider_unregister)
NOTHING(lttng_ust_delete_fd_from_tracker)
NOTHING(lttng_ust_dl_update)
NOTHING(lttng_ust_enable_trace_clock_override)
NOTHING(lttng_ust_getcpu_override)
NOTHING(lttng_ust_init_thread)
NOTHING(lttng_ust_lock_fd_tracker)
NOTHING(lttng_ust_tp_exit)
NOTHING(lttng_ust_tp_init)
NOTHING(lttng_ust_tp_probe_prune_release_queue)
NOTHING(lttng_ust_trace_clock_set_description_cb)
NOTHING(lttng_ust_trace_clock_set_freq_cb)
NOTHING(lttng_ust_trace_clock_set_name_cb)
NOTHING(lttng_ust_trace_clock_set_read64_cb)
NOTHING(lttng_ust_trace_clock_set_uuid_cb)
NOTHING(lttng_ust_unlock_fd_tracker)
NOTHING(lttng_ust_urcu_after_fork_child)
NOTHING(lttng_ust_urcu_after_fork_parent)
NOTHING(lttng_ust_urcu_before_fork)
NOTHING(lttng_ust_urcu_register_thread)
NOTHING(lttng_ust_urcu_synchronize_rcu)

REFUSED(lttng_ust_tp_probe_register_queue_release)
REFUSED(lttng_ust_tp_probe_unregister_queue_release)
REFUSED(lttng_ust_trace_clock_get_description_cb)
REFUSED(lttng_ust_trace_clock_get_freq_cb)
REFUSED(lttng_ust_trace_clock_get_name_cb)
REFUSED(lttng_ust_trace_clock_get_read64_cb)
REFUSED(lttng_ust_trace_clock_get_uuid_cb)
REFUSED(lttng_ust_tracepoint_provider_register)
REFUSED(lttng_ust_tracepoint_provider_unregister)

TRAZA_UST_EXPORT int lttng_ust_loaded = 1;
TRAZA_UST_EXPORT void *lttng_ust_get_cpu_sym;
TRAZA_UST_EXPORT void *lttng_ust_trace_clock;

static int destructors = 1;

FUNCTION(void, lttng_ust_tp_disable_destructors, void)
{
	destructors = 0;
}

FUNCTION(int, lttng_ust_tp_get_destructors_state, void)
{
	return destructors;
}

FUNCTION(void *, lttng_ust_context_provider_register, void *provider)
{
	return provider;
}

FUNCTION(const char *, lttng_ust_strerror, TRAZA_UNUSED int code)
{
	return "Traza stands in for LTTng-UST";
}

FUNCTION(int, lttng_ust_add_fd_to_tracker, int fd)
{
	return fd;
}

FUNCTION(int, lttng_ust_safe_close_fd, int fd, int (*close_fd)(int))
{
	return close_fd(fd);
}

FUNCTION(int, lttng_ust_safe_fclose_stream, FILE *stream, int (*close_stream)(FILE *))
{
	return close_stream(stream);
}

FUNCTION(int, lttng_ust_safe_close_range_fd, unsigned int first, unsigned int last, int flags,
	 int (*close_all)(unsigned int, unsigned int, int))
{
	return close_all(first, last, flags);
}

FUNCTION(int, lttng_ust_safe_closefrom_fd, int first, int (*close_fd)(int))
{
	for (long fd = first, end = sysconf(_SC_OPEN_MAX); fd < end; fd++)
		close_fd((int)fd);
	return 0;
}

FUNCTION(void *, lttng_ust_rcu_dereference_sym, void *pointer)
{
	return pointer;
}

FUNCTION(void *, lttng_ust_rcu_xchg_pointer_sym, void **place, void *pointer)
{
	return __atomic_exchange_n(place, pointer, __ATOMIC_SEQ_CST);
}

FUNCTION(void *, lttng_ust_rcu_set_pointer_sym, void **place, void *pointer)
{
	__atomic_store_n(place, pointer, __ATOMIC_RELEASE);
	return pointer;
}

FUNCTION(void *, lttng_ust_rcu_cmpxchg_pointer_sym, void **place, void *before, void *pointer)
{
	__atomic_compare_exchange_n(place, &before, pointer, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_SEQ_CST);
	return before;
}

/* Only providers are ever waited for, so there is nothing for these to guard. */
NOTHING(lttng_ust_urcu_read_lock)
NOTHING(lttng_ust_urcu_read_ongoing)
NOTHING(lttng_ust_urcu_read_unlock)
