/* Block devices, the filesystems on them, and waits for a page that may be on one. The device's counts are the judge.
 */
#include "lib/causes/block.h"

#include <glob.h>
#include <limits.h>

#define MOST_DEVICES 64
#define TYPES \
	"ext2 ext3 ext4 xfs btrfs f2fs bcachefs jfs reiserfs nilfs2 vfat exfat ntfs ntfs3 udf iso9660 squashfs erofs"
#define IF_JOB_MOUNTED \
	"A filesystem or disk stopped answering. That is not your job's fault, unless the job mounted it."

static void add_device(const char *link, struct sf_paths *devices)
{
	char real[PATH_MAX];
	struct sf_path *device = devices->n < MOST_DEVICES && realpath(link, real) ? SF_PUSH(*devices) : NULL;

	if (device)
		SF_SET(device->text, "%s", real);
}

void sf_block_names(const char *number, struct sf_buf *names)
{
	SF_FREE struct sf_paths devices = { 0 };
	char path[2 * SF_PATH];
	glob_t below;

	SF_SET(path, "%s/dev/block/%s", sf_roots.sys, number);
	add_device(path, &devices);
	for (size_t i = 0; i < devices.n; i++) {
		const struct sf_path device = devices.at[i];
		const char *name = basename(device.text);

		sf_buf_printf(names, "%s ", name);
		/* Errors of nvme0n1 are also logged under its controller's name, nvme0. */
		if (sf_starts(name, "nvme"))
			sf_buf_printf(names, "%.*s ",
				      (int)(strlen("nvme") + strspn(name + strlen("nvme"), "0123456789")), name);
		SF_SET(path, "%s/%s", device.text, sf_file_exists(device.text, "partition") ? ".." : "slaves/*");
		if (glob(path, 0, NULL, &below) != 0)
			continue;
		for (size_t j = 0; j < below.gl_pathc; j++)
			add_device(below.gl_pathv[j], &devices);
		globfree(&below);
	}
}

/* The fields are those of Documentation/block/stat.rst. On some kernels, reading "inflight" can hide a failed flush. */
static void read_device(const struct sf_where *where, const char *log, struct sf_targets *targets)
{
	enum { READS, WRITES = 4, IN_FLIGHT = 8, DISCARDS = 11, FLUSHES = 15 };
	int64_t counts[FLUSHES + 1] = { 0 };
	char dir[SF_PATH], text[512];

	(void)log;
	SF_SET(dir, "%s/dev/block/%s", sf_roots.sys, where->number);
	sf_file_read(dir, "stat", text, sizeof(text));
	if (!where->device[0] || (sf_read_numbers(text, counts, SF_LEN(counts)) <= IN_FLIGHT && !where->suspended))
		return;

	/* A queue that has been stopped holds its requests back uncounted, so none in flight proves nothing. */
	struct sf_target *device = sf_target_named(targets, where->device, 0);

	device->work = counts[READS] + counts[WRITES] + counts[DISCARDS] + counts[FLUSHES];
	device->waiting = counts[IN_FLIGHT];
	if (where->suspended && sf_file_number(dir, "dm/suspended") != 0)
		sf_target_says(device, SF_SERVER_SILENT, "is suspended, and accepts no requests");
}

/* After "umount -l", a filesystem still has its folder here, under its device's name. */
static bool has_detached_filesystem(const char *mounts)
{
	char path[2 * SF_PATH], number[24];
	bool found = false;
	glob_t folders;

	SF_SET(path, "%s/fs/{ext4,xfs,f2fs}/*", sf_roots.sys);
	if (glob(path, GLOB_BRACE, NULL, &folders) != 0)
		return false;
	for (size_t i = 0; i < folders.gl_pathc && !found; i++) {
		SF_SET(path, "%s/class/block/%s", sf_roots.sys, basename(folders.gl_pathv[i]));
		found = sf_file_read(path, "dev", number, sizeof(number)) > 0 &&
			!sf_mounts_have(mounts, strtok(number, "\n"));
	}
	globfree(&folders);
	return found;
}

const struct sf_cause sf_cause_localfs = {
	"localfs",
	"FS",
	SF_WEIGHT_SUBSYSTEM,
	"a local filesystem",
	.advice = "Check the filesystem's disk and the kernel log.",
	.modules =
		"ext2 ext3 ext4 jbd jbd2 xfs btrfs f2fs bcachefs jfs reiserfs nilfs2 fat vfat exfat ntfs ntfs3 udf isofs "
		"squashfs erofs",
	.symbols =
		"ext2_* ext3_* ext4_* jbd2_* kjournald* start_this_handle wait_transaction_locked add_transaction_credits "
		"do_get_write_access xfs_* xfsaild* xlog_* btrfs_* f2fs_* bch2_* jfs_* reiserfs_* nilfs_* fat_* exfat_* ntfs_* "
		"squashfs_* erofs_* sb_start_write sb_wait_write freeze_super",
	.filesystems = TYPES,
	.log_words = "EXT4-fs error|EXT4-fs warning|XFS (|BTRFS error|BTRFS critical|JBD2|I/O error",
	.fault = SF_FAULT_DISK,
	.blame = IF_JOB_MOUNTED,
	.at_rest = "kjournald kjournald2 xfsaild",
	.may_be_unlisted = has_detached_filesystem,
	.on_block_device = true,
	.read_targets = read_device,
	.logs_any_disk = true,
	.log_patterns = SF_LOG_PATTERNS({ "EXT4-fs error", NULL, NULL }, { "XFS (", "rror|orruption|deadlock", NULL },
					{ "BTRFS ", "error|critical", NULL }),
};

const struct sf_cause sf_cause_block = {
	"block",
	"BLK",
	SF_WEIGHT_SUBSYSTEM,
	"block I/O",
	.advice = "Check the device, its controller or paths, and the kernel log.",
	.modules =
		"dm_* md_mod raid* nvme* scsi_* sd_mod sr_mod sg st libata ahci libahci loop nbd rbd drbd bcache virtio_blk "
		"virtio_scsi xen_blkfront libiscsi* iscsi_* mpt3sas megaraid_sas smartpqi hpsa aacraid lpfc qla2xxx usb_storage "
		"uas mmc_block zram ublk_drv",
	.symbols =
		"!blk_io_schedule !blk_finish_plug !blk_flush_plug* blk_* blkdev_* blkcg_* bdev_* bio_queue_enter submit_bio* "
		"generic_make_request* get_request* rq_qos_wait wbt_wait sync_blockdev* fsync_bdev md_* mddev_* raid* "
		"wait_barrier dm_* nvme_* scsi_* sd_* sg_io ata_* loop_* lo_* nbd_* rbd_* drbd_* iscsi_* virtblk_*",
	.log_words =
		"I/O error|blk_update_request|nvme nvme|timing out command|device-mapper: multipath|md/raid|rejecting I/O",
	.holds_up = TYPES,
	.fault = SF_FAULT_DISK,
	.blame = IF_JOB_MOUNTED,
	.at_rest = "scsi_error_handler md_thread loop_thread",
	.on_block_device = true,
	.read_targets = read_device,
	.logs_any_disk = true,
	.log_patterns = SF_LOG_PATTERNS({ "error, dev ", "sd|nvme|vd|dm-|md|nbd|rbd|loop", sf_clue_is_grave },
					{ "nvme nvme", "timeout|controller is down", sf_clue_is_grave },
					{ "timing out command", NULL, sf_clue_is_grave },
					{ "rejecting I/O to", NULL, sf_clue_is_grave },
					{ "multipath: ", "Failing path", NULL }),
};

const struct sf_cause sf_cause_pagecache = {
	"pagecache",
	"IO",
	SF_WEIGHT_HINT,
	"the page cache",
	.advice = "The stack does not show which filesystem. Look at the job's mounts and the kernel log.",
	.symbols =
		"folio_wait_* wait_on_page_* lock_page* folio_lock* folio_put_wait_locked put_and_wait_on_page_locked "
		"sync_page* sleep_on_page* sleep_on_buffer sync_buffer wait_on_buffer lock_buffer filemap_* "
		"generic_file_buffered_read* balance_dirty_pages* wb_wait_for_completion wait_for_stable_page "
		"inode_wait_for_writeback truncate_inode_pages* iomap_dio_rw dio_await_* do_blockdev_direct_IO",
	.log_words = "I/O error|not responding|Lustre",
	.fault = SF_FAULT_DISK,
	.vague = true,
	.any_filesystem = true,
	.read_targets = read_device,
	.logs_any_disk = true,
};
