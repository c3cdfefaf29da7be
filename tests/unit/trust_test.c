#include "tests/unit/support.h"

#include "lib/base/file.h"
#include "lib/base/trust.h"

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

TestSuite(trust, .init = scratch_begin, .fini = scratch_end);

Test(trust, a_program_that_others_can_replace_is_not_trusted)
{
	struct sf_err err;

	put("bin/notify", "#!/bin/sh\n");
	cr_assert_eq(sf_path_trusted(scratch("bin/notify"), &err), 0, "%s", err.text);
	chmod(scratch("bin"), 0777);
	cr_assert_eq(sf_path_trusted(scratch("bin/notify"), &err), -1);
	assert_has(err.text, "/bin can be written by others");
}

static void grant(const char *path, uint16_t tag, uint16_t rights)
{
	struct posix_acl_xattr_entry named = { tag, rights, 54321 }, group = { ACL_GROUP_OBJ, 5, -1 };
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[5];
	} acl = { { POSIX_ACL_XATTR_VERSION },
		  { { ACL_USER_OBJ, 7, -1 },
		    tag == ACL_USER ? named : group,
		    tag == ACL_USER ? group : named,
		    { ACL_MASK, 7, -1 },
		    { ACL_OTHER, 5, -1 } } };

	if (setxattr(path, "system.posix_acl_access", &acl, sizeof(acl), 0) < 0)
		cr_skip_test("this filesystem has no ACLs");
}

Test(trust, an_acl_that_lets_a_user_write_counts)
{
	put("bin/notify", "#!/bin/sh\n");
	grant(scratch("bin/notify"), ACL_USER, ACL_READ);
	cr_assert_eq(sf_path_trusted(scratch("bin/notify"), NULL), 0);
	grant(scratch("bin/notify"), ACL_USER, ACL_WRITE);
	cr_assert_eq(sf_path_trusted(scratch("bin/notify"), NULL), -1);
	grant(scratch("bin/notify"), ACL_USER, ACL_READ);
	grant(scratch("bin"), ACL_GROUP, ACL_WRITE);
	cr_assert_eq(sf_path_trusted(scratch("bin/notify"), NULL), -1);
}

Test(trust, nothing_is_made_below_a_part_that_is_refused)
{
	put("open/file", "%s", "");
	chmod(scratch("open"), 0777);
	cr_assert_eq(sf_dir_ensure(scratch("open/a/reports"), 0700, NULL), -1);
	cr_assert_not(sf_file_exists(scratch("open/a"), NULL));
}

Test(trust, every_link_of_a_chain_is_checked)
{
	put("safe/notify", "#!/bin/sh\n");
	put("middle/file", "%s", "");
	cr_assert_eq(symlink("../safe", scratch("middle/hop")), 0);
	cr_assert_eq(symlink(scratch("middle/hop"), scratch("first")), 0);
	cr_assert_eq(sf_path_trusted(scratch("first/notify"), NULL), 0);
	chmod(scratch("middle"), 0777);
	cr_assert_eq(sf_path_trusted(scratch("first/notify"), NULL), -1);
	cr_assert_eq(symlink("loop", scratch("loop")), 0);
	cr_assert_eq(sf_path_trusted(scratch("loop"), NULL), -1);
}

Test(trust, a_log_folder_that_a_system_group_can_write_works)
{
	put("log/syslog", "%s", "");
	if (chown(scratch("log"), -1, 110) < 0)
		cr_skip_test("only root can give a folder to another group");
	chmod(scratch("log"), 0775);
	cr_assert_eq(sf_dir_ensure(scratch("log/stepfence"), 0700, NULL), 0);
}
