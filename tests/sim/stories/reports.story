# When evidence is collected, published and announced. fence.story explains the lines.

a capture whose stack reads time out is taken twice more
	set stacks_time_out 1; start 1; stick 1 nfs; end 1; hook 1; watch 100; did 0:read,DRAIN,publish,capture 10:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 13:capture 33:sample,publish,read,DRAIN 34:publish 36:capture 56:sample,publish

a capture is not taken again once it has all the stacks
	set stacks_time_out 1; start 1; stick 1 nfs; end 1; hook 1; set stacks_time_out 0; watch 100; did 0:read,DRAIN,publish,capture 10:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 13:capture 16:sample,publish,read,DRAIN 17:publish

a capture that cannot be saved is tried with growing pauses
	start 1; stick 1 nfs; end 1; set run_full 1; hook 1; watch 20; set run_full 0; watch 20; did 0:capture 3:sample,publish 24:read,DRAIN,publish,capture 27:sample,publish,jobs,read,DOWN,node_downed 28:log,incident_opened,publish 35:read

a second step has the evidence collected again, and is not announced
	start 1; stick 1 nfs; end 1; hook 1; watch 30; forget; stick 1 nfs; watch 30; did 1:capture 4:sample,publish,read,DRAIN 5:publish
	node down Kill task failed:NFS job=1.1 2 tasks in the kernel report=20270101T001640-1

a message that is not heard is tried every ten seconds
	set notify_fails 1; start 1; stick 1 nfs; end 1; hook 1; watch 30; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,unheard,publish 7:read,DRAIN,publish 13:unheard 24:unheard 34:unheard
	clear 1; watch 15; set notify_fails 0; watch 30; did 1:publish,read,REASON 2:publish 10:unheard 20:incident_opened,incident_cleared

a report that cannot be written is tried again soon after the hook, and then every minute
	set report_dir_fails 1; start 1; stick 1 nfs; end 1; hook 1; watch 140; did 0:read,DRAIN,publish,capture 4:sample,jobs,read,DOWN,node_downed,log,incident_opened 6:publish 22:read,DRAIN 66:publish 127:publish
	report none
	set report_dir_fails 0; watch 70; did 43:publish
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.

an incident stays in the run folder until its last report is written
	start 1; stick 1 nfs; end 1; hook 1; watch 30; set report_dir_fails 1; clear 1; watch 100; forget
	set report_dir_fails 0; watch 70; did 21:publish
	report 1 downed, with the time of the kill, lasted 35: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.

the message that an incident has cleared waits a minute at most for the node's return
	start 1; stick 1 nfs; end 1; hook 1; watch 30; forget; set controller_silent 1; clear 1; watch 80; did 1:publish,read 2:publish 6:read 15:read 33:read 61:incident_cleared 70:read

an incident that clears while another is open is announced at once
	start 1; start 3; stick 1 nfs; stick 3 nfs; end 1; end 3; watch 30; forget; clear 1; watch 30; did 1:publish 2:incident_cleared
	report 1 downed, lasted 31: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.
	clear 2; watch 30; did 1:publish,read,REASON 2:publish,incident_cleared,publish
	report 1 downed, lasted 31: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.
	report 2 downed, with the time of the kill, lasted 62: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.

an incident lasts from the kill
	start 1; stick 1 nfs; end 1; wait 60; hook 1; watch 100; clear 1; watch 10
	report 1 downed, with the time of the kill, lasted 165: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.

an incident lasts from its opening if slurmctld has not said when the job ended
	set node_action 1; start 1; stick 1 nfs; end 1; wait 60; hook 1; watch 100; clear 1; watch 10
	report 1 drained, lasted 105: Drained. The node waits to be resumed.

a job that ends after its incident has opened does not date the incident
	start 1; stick 1 nfs; hook 1; watch 100; end 1; watch 800; clear 1; watch 10
	report 1 downed, lasted 906: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.

of two jobs, only the one that DOWN was sent for has the time of its kill
	start 1; start 3; stick 1 nfs slow; stick 3 nfs; end 3; wait 20; end 1; wait 40; watch 30; clear 1; clear 2; watch 10
	report 1 downed, lasted 31: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.
	report 2 downed, with the time of the kill, lasted 92: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.

an incident that a boot ends lasts until the watcher is back
	start 1; stick 1 nfs; end 1; hook 1; watch 100; forget; boot; watch 30; did 101:read,REASON,publish 102:incident_cleared
	report 1 downed, with the time of the kill, lasted 205: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.
	node down Kill task failed:OK job=1.1 gone with a reboot within 3m; cause was nfs report=20270101T001640-1

an incident that has cleared before a boot keeps its duration, and its timers start afresh
	set notify_fails 1; start 1; stick 1 nfs; end 1; hook 1; watch 100; set controller_silent 1; clear 1; watch 100; forget
	set controller_silent 0; set notify_fails 0; boot 0 run_is_kept; watch 30; did 101:read,REASON,publish 102:incident_opened,incident_cleared
	report 1 downed, with the time of the kill, lasted 105: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.
