/* For --without-libbpf. */
#include "lib/kernel/layout.h"

int sf_layout_load(struct sf_layout *layout, struct sf_err *err)
{
	(void)layout;
	return sf_fail(err, "stepfence was built without libbpf");
}
