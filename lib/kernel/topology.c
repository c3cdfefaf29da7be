#include "lib/kernel/topology.h"

#include "lib/base/text.h"

#include <hwloc.h>

#if HWLOC_API_VERSION >= 0x00020500
#define KEEP_BINDING HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING
#else
#define KEEP_BINDING 0
#endif

int sf_topology_load(struct sf_topology *topology, struct sf_err *err)
{
	hwloc_topology_t host;

	/* The plugins for GPUs and PCI would open devices, which may be what hangs. */
	setenv("HWLOC_PLUGINS_PATH", "/nonexistent", 1);
	if (hwloc_topology_init(&host) < 0)
		return sf_fail(err, "cannot start hwloc: %m");
	if (hwloc_topology_set_flags(host, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | KEEP_BINDING) < 0 ||
	    hwloc_topology_load(host) < 0) {
		sf_fail(err, "hwloc cannot read the topology: %m");
		hwloc_topology_destroy(host);
		return -1;
	}

	hwloc_obj_t socket = hwloc_get_obj_by_type(host, HWLOC_OBJ_PACKAGE, 0);
	const char *model = socket ? hwloc_obj_get_info_by_name(socket, "CPUModel") : NULL;

	topology->sockets = hwloc_get_nbobjs_by_type(host, HWLOC_OBJ_PACKAGE);
	topology->cpus = hwloc_get_nbobjs_by_type(host, HWLOC_OBJ_PU);
	topology->cores = hwloc_get_nbobjs_by_type(host, HWLOC_OBJ_CORE);
	if (topology->cores <= 0)
		topology->cores = SF_MAX(topology->cpus, 1);
	topology->threads_per_core = (topology->cpus + topology->cores - 1) / topology->cores;
	SF_SET(topology->model, "%s", model ? model : "unknown");
	sf_plain(topology->model);
	hwloc_topology_destroy(host);
	return 0;
}
