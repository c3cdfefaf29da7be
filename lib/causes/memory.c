/* Memory management, and what the kernel and Slurm log when a job runs out. */
#include "lib/causes/cause.h"

static void read_job_limit(const char *line, const char *rest, struct sf_clue *clue)
{
	(void)line, (void)rest;
	clue->grave = true;
	SF_SET(clue->note.text, "A job has reached its memory limit.");
	SF_SET(clue->advice.text,
	       "Ask for more memory with --mem or --mem-per-cpu, or run fewer workers. The node is not at fault.");
}

const struct sf_cause sf_cause_memory = {
	"memory",
	"MEM",
	SF_WEIGHT_KERNEL,
	"memory management",
	.advice =
		"The job or the node is short of memory, or is freeing a lot of memory. Check the job's limit and the node's reserve.",
	.symbols =
		"alloc_pages_slowpath alloc_pages_direct_* alloc_pages_may_oom try_to_free_* do_try_to_free_pages "
		"shrink_node* shrink_zone* shrink_lruvec shrink_slab* shrink_inactive_list "
		"shrink_active_list shrink_page_list shrink_folio_list do_shrink_slab reclaim_* throttle_direct_reclaim "
		"too_many_isolated node_reclaim zone_reclaim balance_pgdat compact_* try_to_compact_pages "
		"isolate_migratepages* migrate_pages* migration_entry_wait* pmd_migration_entry_wait lru_add_drain_all* "
		"lru_cache_disable mem_cgroup_handle_over_high mem_cgroup_oom* mem_cgroup_out_of_memory try_charge* "
		"out_of_memory pagefault_out_of_memory oom_* do_swap_page swap_read* swapin_* shmem_swapin* "
		"read_swap_cache_async try_to_unuse hugetlb_fault hugetlb_no_page alloc_contig_range unmap_vmas "
		"unmap_page_range zap_pte_range tlb_finish_mmu",
	.log_words = "Out of memory|oom-kill|page allocation",
	.blame = "The job or the node was short of memory. Check that your job asks for enough with --mem.",
	.reclaims = true,
	.log_patterns = SF_LOG_PATTERNS(
		{ "Memory cgroup out of memory", NULL, read_job_limit },
		{ "oom-kill:", "CONSTRAINT_MEMCG", read_job_limit },
		{ "Detected ", "oom_kill event|oom-kill event", read_job_limit },
		{ "error: ", ": Out Of Memory|xceeded job memory limit|xceeded step memory limit|exceeded memory limit",
		  read_job_limit },
		{ "OUT_OF_ME", NULL, read_job_limit }, { "ut of memory: Kill", NULL, NULL }),
};
