/* --actions. */
#include "cli/cluster/view.h"

#include "cli/cluster/table.h"

static const char *const names[] = {
	[SF_DID_DRAIN] = "drain", [SF_DID_DOWN] = "down", [SF_DID_REBOOT] = "reboot", [SF_DID_RESUME] = "resume"
};

static const char *const limits[] = {
	"slurmdbd does not record who has rebooted or resumed a node, so an administrator's reboot or resume of these nodes is listed too.",
	"It records a drain only once the node has no job left, so a drain that ended while jobs ran is missing, with its resume.",
};

void sf_cluster_actions_store(const struct sf_cluster_view *view, json_object *document)
{
	json_object *actions = sf_json_add_array(document, "actions"), *notes = sf_json_add_array(document, "notes");

	SF_EACH(action, view->actions) {
		json_object *object = sf_json_add_object(actions, NULL);

		sf_json_add_int(object, "time", action->date);
		sf_json_add_text(object, "node", "%s", action->node);
		sf_json_add_text(object, "action", "%s", names[action->kind]);
		sf_json_add_text(object, "reason", "%s", action->reason);
	}
	for (size_t i = 0; i < SF_LEN(limits); i++)
		sf_json_add_text(notes, NULL, "%s", limits[i]);
}

void sf_cluster_actions_print(const struct sf_cluster_view *view, struct sf_buf *out)
{
	SF_FREE struct sf_table table = { .columns = 4 };

	SF_TABLE_ROW(&table, "TIME", "NODE", "ACTION", "REASON");
	SF_EACH(action, view->actions)
		SF_TABLE_ROW(&table, sf_utc(action->date, "%Y-%m-%d %H:%M:%S").text, action->node, names[action->kind],
			     action->reason);
	if (view->actions.n)
		sf_table_print(&table, out);
	else
		sf_buf_printf(out, "No action of stepfence's is on record for that time.\n");
	for (size_t i = 0; view->past && i < SF_LEN(limits); i++)
		sf_buf_printf(out, "%s%s\n", i ? "" : "\n", limits[i]);
}
