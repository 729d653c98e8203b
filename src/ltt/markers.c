#include "ltt/markers.h"

#include <string.h>

#include "kernel/tracefs.h"

const char *const traza_ltt_channel_names[TRAZA_LTT_CHANNELS] = {
	"processes", "kernel", "mm", "fs", "block", "net", "lockdep", "userspace",
};

const struct traza_ltt_set traza_ltt_sets[] = {
	{ "processes", TRAZA_LTT_PROCESSES, TRAZA_LTT_USUAL,
	  "kernel:sched_process_fork,kernel:sched_process_exec,kernel:sched_process_exit,"
	  "kernel:sched_process_free,kernel:task_rename,kernel:module_load,kernel:module_free" },
	{ "kernel", TRAZA_LTT_KERNEL, TRAZA_LTT_USUAL,
	  "kernel:sched_switch,kernel:sched_waking,kernel:sched_wakeup,kernel:sched_wakeup_new,"
	  "kernel:sched_migrate_task,kernel:syscall_*,kernel:irq_handler_*,kernel:softirq_*,"
	  "kernel:local_timer_*,kernel:page_fault_*,kernel:signal_*,kernel:hrtimer_expire_*,"
	  "kernel:timer_expire_*,kernel:printk/console" },
	{ "mm", TRAZA_LTT_MM, TRAZA_LTT_USUAL,
	  "kernel:mm_page_alloc,kernel:mm_page_free,kernel:filemap/*,kernel:vmscan/*" },
	{ "fs", TRAZA_LTT_FS, TRAZA_LTT_USUAL,
	  "kernel:writeback_start,kernel:writeback_written,kernel:writeback_wait,"
	  "kernel:flock_lock_inode,kernel:posix_lock_inode" },
	{ "ext4", TRAZA_LTT_FS, TRAZA_LTT_USUAL, "kernel:ext4/*" },
	{ "jbd2", TRAZA_LTT_FS, TRAZA_LTT_USUAL, "kernel:jbd2/*" },
	{ "block", TRAZA_LTT_BLOCK, TRAZA_LTT_USUAL, "kernel:block/*" },
	{ "net", TRAZA_LTT_NET, TRAZA_LTT_USUAL, "kernel:net_dev_xmit,kernel:netif_receive_skb" },
	{ "net", TRAZA_LTT_NET, TRAZA_LTT_NETWORK,
	  "kernel:net/*,kernel:napi/*,kernel:skb/*,kernel:sock/*,kernel:tcp/*,kernel:udp/*" },
	{ "lockdep", TRAZA_LTT_LOCKDEP, TRAZA_LTT_LOCKING, "kernel:lock/*" },
	{ 0 },
};

uint64_t traza_ltt_armed_sets(uint64_t armed)
{
	uint64_t sets = 0;

	for (size_t i = 0; traza_ltt_sets[i].name; i++)
		sets |= (uint64_t)((traza_ltt_sets[i].arming & armed) != 0) << i;
	return sets;
}

static struct traza_error *choose_set(struct traza_ltt_choice *choice,
				      const struct traza_ltt_set *set)
{
	struct traza_text *list = &choice->selectors[set->channel];
	const char *rest = set->selectors;

	for (struct traza_selector selector; traza_selector_next(&rest, &selector);) {
		TRAZA_AUTO(error)
		struct traza_error *err = traza_tracepoints_find(&choice->points, &selector);

		if (err && traza_error_kind(err) != TRAZA_ERR_USAGE)
			return TRAZA_MOVE(err);
		if (!err)
			traza_text_printf(list, "%s%.*s", list->length ? "," : "",
					  (int)selector.length, selector.text);
	}
	return list->failed ? traza_error_nomem() : NULL;
}

struct traza_error *traza_ltt_choose(struct traza_ltt_choice *choice, uint64_t sets)
{
	TRAZA_AUTO(fd) int tracefs = -1;

	if (sets)
		TRAZA_TRY(traza_tracefs_open(&tracefs));
	choice->points.tracefs = tracefs;
	for (size_t i = 0; traza_ltt_sets[i].name; i++) {
		if (sets >> i & 1)
			TRAZA_TRY(choose_set(choice, &traza_ltt_sets[i]));
	}
	return NULL;
}

void traza_ltt_choice_cleanup(struct traza_ltt_choice *choice)
{
	for (size_t i = 0; i < TRAZA_LTT_CHANNELS; i++)
		traza_text_cleanup(&choice->selectors[i]);
	traza_tracepoints_cleanup(&choice->points);
}

const char *traza_ltt_channel_of(const char *name)
{
	static const struct {
		const char *channel;
		const char *beginnings[12];
	} rows[] = {
		{ "task_state", { "lttng_statedump_process_" } },
		{ "fd_state", { "lttng_statedump_file_" } },
		{ "irq_state", { "lttng_statedump_interrupt" } },
		{ "netif_state", { "lttng_statedump_network_" } },
		{ "global_state", { "lttng_statedump_", "traza_resume" } },
		{ "mm", { "mm_", "kmem_", "filemap_", "file_check_" } },
		{ "fs", { "writeback_", "flock_", "posix_lock_" } },
		{ "ext4", { "ext4_" } },
		{ "jbd2", { "jbd2_" } },
		{ "block", { "block_" } },
		{ "net",
		  { "net_", "netif_", "napi_", "skb_", "kfree_skb", "consume_skb", "sock_", "sk_",
		    "inet_", "tcp_", "udp_" } },
		{ "lockdep", { "lock_", "contention_" } },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		for (const char *const *beginning = rows[i].beginnings; *beginning; beginning++) {
			if (strncmp(name, *beginning, strlen(*beginning)) == 0)
				return rows[i].channel;
		}
	}
	return "kernel";
}
