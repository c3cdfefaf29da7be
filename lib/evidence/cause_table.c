/* The one table of causes: what each owns in a stack, and what to say about it. */
#include "lib/evidence/cause.h"

const struct sf_cause sf_causes[] = {
	{ "other", "UNK", SF_WEIGHT_NOTHING, "the kernel",
	  "Read the stacks and the kernel log. If nothing moves, reboot.",
	  /* Known waits that belong to no cause. They keep litter from suggesting one. */
	  .symbols =
		  "rtnl_* tty_* n_tty_* synchronize_* pipe_* futex_* do_wait wait_for_completion* do_select do_sys_poll "
		  "ep_poll do_epoll_wait do_nanosleep sk_wait_data unix_stream_*" },

	{ "lustre", "LUS", SF_WEIGHT_SUBSYSTEM, "Lustre",
	  "Check the Lustre servers and this client's connections (lctl dl) before rebooting.",
	  "lustre ptlrpc* osc mdc lov lmv mgc fid fld obdclass obdecho lnet libcfs ko2iblnd ksocklnd kkfilnd kgnilnd "
	  "ldiskfs osd_* mdt mdd ofd ost lod osp lquota lfsck",
	  "!ll_rw_block !ll_back_merge_fn !ll_front_merge_fn ll_* ptlrpc* ldlm_* osc_* mdc_* lov_* lmv_* vvp_* cl_* obd_* "
	  "lnet_* LNet* lustre_* kiblnd_* ksocknal_* lu_object_* lu_context_*",
	  "lustre", .log_words = "Lustre|LNet" },
	{ "nfs", "NFS", SF_WEIGHT_SUBSYSTEM, "NFS", "Check the NFS server, and the network to it, before rebooting.",
	  "nfs nfsv* nfs_* nfsd sunrpc lockd auth_rpcgss rpcsec_gss_krb5 rpcrdma blocklayoutdriver",
	  "nfs_* nfs3_* nfs4* nfsd* pnfs_* rpc_* rpcauth_* xprt_* nlm* ff_layout_* filelayout_* wait_on_commit",
	  "nfs nfs4",
	  .log_words = "nfs: server|NFS: server|NFS: state manager|reclaim failed|lockd: server|lockd: cannot" },
	{ "gpfs", "GPF", SF_WEIGHT_SUBSYSTEM, "GPFS", "Check mmfsd here, and the cluster's waiters (mmdiag --waiters).",
	  "mmfs* tracedev", "!cxi_* cxi* gpfs* kxLocalIO", "gpfs", .log_words = "GPFS|mmfs" },
	{ "beegfs", "BEE", SF_WEIGHT_SUBSYSTEM, "BeeGFS",
	  "Check the BeeGFS servers (beegfs-check-servers) before rebooting.", "beegfs fhgfs",
	  "Fhgfs* beegfs_* MessagingTk_* NodeConnPool_* IBVSocket_*", "beegfs", .log_words = "beegfs" },
	{ "weka", "WEK", SF_WEIGHT_SUBSYSTEM, "Weka", "Check the Weka client here (weka local status) and its cluster.",
	  "weka*", "wekafs_*", "wekafs", .log_words = "weka" },
	{ "ceph", "CEP", SF_WEIGHT_SUBSYSTEM, "CephFS",
	  "Check the MDS and the OSDs (ceph health detail) before rebooting.", "ceph libceph", "ceph_*", "ceph",
	  .log_words = "ceph: " },
	{ "cifs", "SMB", SF_WEIGHT_SUBSYSTEM, "SMB", "Check the SMB server, and the network to it, before rebooting.",
	  "cifs smb*", "cifs* CIFS* smb_* smb2_* smb3_* smb311_* SMB2_* SendReceive* compound_send_recv", "cifs smb3",
	  .log_words = "CIFS" },
	{ "fuse", "FUS", SF_WEIGHT_SUBSYSTEM, "FUSE",
	  "The mount's FUSE server does not answer. Aborting the connection in /sys/fs/fuse/connections frees the tasks.",
	  "fuse virtiofs cuse", "fuse_* request_wait_answer virtio_fs_*", "fuse fuse.* fuseblk virtiofs",
	  .log_words = "fuse: Unknown|virtio-fs" },
	{ "autofs", "AUT", SF_WEIGHT_SUBSYSTEM, "autofs",
	  "Check the automounter, and the server that it is trying to mount.", "autofs autofs4", "autofs*", NULL,
	  .log_words = "autofs|nfs: server" },
	{ "zfs", "ZFS", SF_WEIGHT_SUBSYSTEM, "ZFS", "Check the pool and its disks (zpool status).",
	  "zfs spl zcommon znvpair zavl zunicode zlua icp",
	  "zfs_* zfsdev_* zpl_* zil_* zio_* zvol_* txg_* dmu_* dbuf_* dnode_* dsl_* spa_* arc_* cv_wait_common cv_timedwait_common taskq_wait*",
	  "zfs", .log_words = "ZFS|zio |Pool '|I/O error" },
	{ "localfs", "FS", SF_WEIGHT_SUBSYSTEM, "a local filesystem", "Check the filesystem's disk and the kernel log.",
	  "ext2 ext3 ext4 jbd jbd2 xfs btrfs f2fs bcachefs jfs reiserfs nilfs2 fat vfat exfat ntfs ntfs3 udf isofs "
	  "squashfs erofs",
	  "ext2_* ext3_* ext4_* jbd2_* kjournald* start_this_handle wait_transaction_locked add_transaction_credits "
	  "do_get_write_access xfs_* xfsaild* xlog_* btrfs_* f2fs_* bch2_* jfs_* reiserfs_* nilfs_* fat_* exfat_* ntfs_* "
	  "squashfs_* erofs_* sb_start_write sb_wait_write freeze_super",
	  "ext2 ext3 ext4 xfs btrfs f2fs bcachefs jfs reiserfs nilfs2 vfat exfat ntfs ntfs3 udf iso9660 squashfs erofs",
	  .log_words = "EXT4-fs error|EXT4-fs warning|XFS (|BTRFS error|BTRFS critical|JBD2|I/O error" },
	{ "block", "BLK", SF_WEIGHT_SUBSYSTEM, "block I/O",
	  "Check the device, its controller or paths, and the kernel log.",
	  "dm_* md_mod raid* nvme* scsi_* sd_mod sr_mod sg st libata ahci libahci loop nbd rbd drbd bcache virtio_blk "
	  "virtio_scsi xen_blkfront libiscsi* iscsi_* mpt3sas megaraid_sas smartpqi hpsa aacraid lpfc qla2xxx usb_storage "
	  "uas mmc_block zram ublk_drv",
	  "!blk_io_schedule !blk_finish_plug !blk_flush_plug* blk_* blkdev_* blkcg_* bdev_* bio_queue_enter submit_bio* "
	  "generic_make_request* get_request* rq_qos_wait wbt_wait sync_blockdev* fsync_bdev md_* mddev_* raid* "
	  "wait_barrier dm_* nvme_* scsi_* sd_* sg_io ata_* loop_* lo_* nbd_* rbd_* drbd_* iscsi_* virtblk_*",
	  NULL,
	  .log_words =
		  "I/O error|blk_update_request|nvme nvme|timing out command|device-mapper: multipath|md/raid|rejecting I/O" },

	{ "nvidia", "GPU", SF_WEIGHT_SUBSYSTEM, "the NVIDIA driver",
	  "Look for an Xid in the kernel log, and do not run nvidia-smi. The GPU needs a reset, or the node a reboot.",
	  "nvidia* nv_peer_mem gdrdrv",
	  "nv0* nvidia_* uvm_* nvkms_* nvswitch_* nv_kthread_q_* os_acquire_* rm_acquire_* rm_ioctl", NULL,
	  .log_words = "NVRM|nvidia-nvswitch|AER: " },
	{ "amdgpu", "GPU", SF_WEIGHT_SUBSYSTEM, "the AMD GPU driver",
	  "Look for a ring timeout or a failed reset in the kernel log. The node usually needs a reboot.",
	  "amdgpu amdkfd amdkcl amdttm amd_sched amddrm_* amdxcp",
	  "amdgpu_* amdkfd_* amdttm_* amddrm_* kfd_* svm_range_*", NULL, .log_words = "amdgpu|kfd|AER: " },
	{ "intelgpu", "GPU", SF_WEIGHT_SUBSYSTEM, "the Intel GPU driver",
	  "Look for a GPU hang or a failed reset in the kernel log. The node usually needs a reboot.", "i915* xe",
	  "i915_* intel_gt_* intel_guc_* intel_engine_* intel_context_* intel_uncore_* xe_*",
	  .log_words = "i915|xe 0000|AER: " },
	{ "rdma", "IB", SF_WEIGHT_SUBSYSTEM, "the RDMA stack",
	  "Check the adapter and its link, and the kernel log for firmware errors.",
	  "ib_* rdma* iw_* mlx4_ib mlx5_ib mlx4_core mlx5_core hfi1 irdma i40iw bnxt_re efa siw qedr hns_roce* erdma cxi_*",
	  "ib_* uverbs_* rdma_* ucma_* ipoib_* mlx4_ib_* mlx5_ib_* mlx5r_* hfi1_* rvt_* rxe_* irdma_*", NULL,
	  .log_words = "mlx5_|mlx4_|infiniband|hfi1|irdma" },

	{ "memory", "MEM", SF_WEIGHT_KERNEL, "memory management",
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
	  .log_words = "Out of memory|oom-kill|page allocation" },
	{ "pagecache", "IO", SF_WEIGHT_HINT, "the page cache",
	  "The stack does not show which filesystem. Look at the job's mounts and the kernel log.",
	  .symbols =
		  "folio_wait_* wait_on_page_* lock_page* folio_lock* folio_put_wait_locked put_and_wait_on_page_locked "
		  "sync_page* sleep_on_page* sleep_on_buffer sync_buffer wait_on_buffer lock_buffer filemap_* "
		  "generic_file_buffered_read* balance_dirty_pages* wb_wait_for_completion wait_for_stable_page "
		  "inode_wait_for_writeback truncate_inode_pages* iomap_dio_rw dio_await_* do_blockdev_direct_IO",
	  .log_words = "I/O error|not responding|Lustre" },
	{ "mmlock", "MM", SF_WEIGHT_VICTIM, "the lock on a process's memory map",
	  "Look for the other thread that holds the lock. Do not run ps, which would block too.",
	  .symbols = "vma_start_write mmap_read_lock* mmap_write_lock* lock_mm_and_find_vma" },
	{ "coredump", "COR", SF_WEIGHT_KERNEL, "a core dump",
	  "Check where kernel.core_pattern sends core dumps, or limit core files.",
	  .symbols =
		  "do_coredump vfs_coredump coredump_* elf_core_dump dump_emit* dump_user_range wait_for_dump_helpers",
	  .log_words = "core_pattern|coredump|Core dump" },
	{ "freezer", "FRZ", SF_WEIGHT_KERNEL, "the cgroup freezer",
	  "The tasks' cgroup is frozen. Thaw the cgroup: freezer.state on v1, cgroup.freeze on v2.",
	  .symbols = "refrigerator do_freezer_trap", .log_words = "Freezing" },
	{ "cgroup", "CGR", SF_WEIGHT_KERNEL, "the cgroup or kernfs locks",
	  "Every job's start and end needs these locks. Find their holder among the other blocked tasks, or reboot.",
	  .symbols = "cgroup_* cgroup1_* css_* cpuset_* proc_cgroup_show proc_cpuset_show rebind_subsystems kernfs_*",
	  .wraps = true },
	{ "security", "SEC", SF_WEIGHT_KERNEL, "a security agent's check",
	  "A virus scanner or another agent has not answered. Restart or stop the agent; that usually frees the tasks.",
	  "falcon_* talpa_* sisevt* sisap* symev* symap* gsch redirfs tmhook bmhook dsa_filter acdc mfe* fileaccess_mod* "
	  "linuxshield lshook cbsensor* cbproxy* event_collector* eset_* kav4fs* klflt* traps seos twnotify* dazuko* avflt",
	  "fanotify_* fsnotify_mark_destroy* fsnotify_wait_marks_destroyed", .wraps = true },
	{ "pidns", "PID", SF_WEIGHT_KERNEL, "the end of a PID namespace",
	  "The namespace's first process waits for the others to end. Look there for a blocked process, or for a zombie that its parent outside the namespace has not reaped.",
	  .symbols = "zap_pid_ns_processes" },
	{ "aio", "AIO", SF_WEIGHT_KERNEL, "asynchronous I/O",
	  "The process cannot end until its io_uring or AIO requests complete. Check the device or server that the requests went to.",
	  .symbols = "io_uring_* io_ring_* io_wq_* io_sq_* io_sqpoll_* io_rsrc_* io_put_sq_data exit_aio kill_ioctx "
		     "wait_for_all_aios x64_sys_io_destroy arm64_sys_io_destroy SyS_io_destroy sys_io_destroy",
	  .log_words = "I/O error", .wraps = true },
	{ "userfaultfd", "UFD", SF_WEIGHT_KERNEL, "userfaultfd",
	  "The process that handles these page faults does not answer. Ending that process frees the tasks.",
	  .symbols = "handle_userfault userfaultfd_* dup_userfaultfd* mremap_userfaultfd*" },

	{ "slurmstepd", "STP", SF_WEIGHT_NOTHING, "slurmstepd",
	  .advice = "Read slurmd's log for this step. If slurmstepd is stopped, SIGCONT lets the job end." },
	{ "epilog", "EPI", SF_WEIGHT_NOTHING, "the epilog", .advice = "Look at what the epilog's processes wait for.",
	  .never_down = "only the epilog holds the job" },
	{ "ptrace", "TRC", SF_WEIGHT_NOTHING, "a tracer's hold",
	  .advice = "End the tracer, such as strace or gdb. The node is healthy and needs no reboot.",
	  .never_down = "only a tracer holds the job" },
	{ 0 },
};
