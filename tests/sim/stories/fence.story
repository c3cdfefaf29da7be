# A story is a title and its indented steps. It begins with the default settings and one node, n1, in service.
# Steps on one line are parted by "; ". Stuck steps are numbered from 1, in the order in which they stick.
#
#   set NAME NUMBER             changes a setting or a fault; story.c has the names
#   fail CALL [reply]           the next such call to slurmctld is lost, or only its reply
#   start JOB [HET] [elsewhere] starts a job, on n1 or on another host, as a component of the job HET
#   stick JOB nfs|disk|tracer|users_mount [slow|unmeasurable]
#   other_step JOB SECONDS      the job has another step, which ends that much later
#   epilog JOB SECONDS [fails]
#   end JOB                     slurmctld ends the job
#   hook STEP                   slurmstepd runs the hook, and overwrites the node's reason half a second after it
#   clear STEP [SECONDS]        the step's tasks end, and its slurmstepd that much later
#   pace STEP slow|stuck
#   admin resumes|reboots|powers_down|downs|drains [RESUME_AFTER]
#   slurm times_out|registers   a reboot times out, or slurmd registers
#   server hangs|answers
#   boot [SECONDS] [run_is_kept] the host reboots, and slurmd registers that much after the watcher's start
#   wait SECONDS                time passes, and the watcher does not run
#   watch SECONDS               the watcher runs once a second
#
# These say what must then be so. "node" and "report" stand on a line of their own.
#
#   did SECOND:WHAT,...         all that stepfence has done since the last "did" or "forget"; capitals change the node
#   node STATE REASON
#   report STEP ACTION, ...     the step's incident in ReportDir; step 0 is the hung mount

a job that is stuck alone has its node drained at once, then downed, and our reason is put back
	start 1; stick 1 nfs; end 1; wait 60; forget; hook 1; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish
	watch 60; did 4:read,DRAIN,publish
	node down Kill task failed:NFS job=1.1 1 task in the kernel report=20270101T001740-1
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.
	watch 700; did 241:sample 281:read 543:sample 619:read

the watcher fences a step whose hook never runs
	start 1; stick 1 disk; end 1; watch 30; did 1:read,DRAIN,publish,capture 4:sample,publish,jobs,read,DOWN,node_downed 5:log,incident_opened,publish
	node down Kill task failed:FS job=1.1 1 task in the kernel report=20270101T001641-1

a neighbour keeps the node drained until it has ended
	start 1; start 2; other_step 2 9999; stick 1 nfs; end 1; hook 1; watch 60; did 0:read,DRAIN,publish,capture 3:sample,publish,log,incident_opened,publish,read 7:read,DRAIN,publish
	report 1 drained, lasted 0: Drained, not downed: job 2 runs here.
	start 3 elsewhere; other_step 2 0; end 2; watch 30; did 1:publish 6:sample,jobs,read,DOWN,node_downed 7:publish
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.

without cgroups, slurmctld is asked about a neighbour, and again only when the node shows empty
	set has_cgroups 0; start 1; start 2; stick 1 nfs; end 1; hook 1; watch 20; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,log,incident_opened,publish,read 7:read,DRAIN,publish
	report 1 drained, lasted 0: Drained, not downed: job 2 runs here.
	watch 1100; did 281:sample 321:read 584:sample 659:read 886:sample 996:read
	end 2; watch 800; did 88:sample 234:read 236:sample,jobs,read,DOWN,node_downed 237:publish 539:sample 574:read
	node down Kill task failed:NFS job=1.1 1 task in the kernel report=20270101T001640-1

a neighbour that is completing keeps the node drained
	set has_cgroups 0; set recheck_interval 30; start 1; start 2; other_step 2 9999; epilog 2 400
	stick 1 nfs; end 1; end 2; hook 1; watch 60; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,log,incident_opened,publish,read 7:read,DRAIN,publish 36:sample 42:read,jobs
	report 1 drained, lasted 0: Drained, not downed: job 2 runs here.

a stuck step of a job that still runs does not down the node, and the end of the job's other step is noticed
	start 1; other_step 1 100; stick 1 nfs; hook 1; watch 90; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,log,incident_opened,publish,read 7:read,DRAIN,publish
	report 1 drained, lasted 0: Drained, not downed: the job still runs, and DOWN would end it on all its nodes.
	end 1; watch 30; did 6:sample,jobs,read,DOWN,node_downed 7:publish
	node down Kill task failed:NFS job=1.1 1 task in the kernel report=20270101T001640-1

a slow step is sampled every 20 seconds, and downs the node only once it is stuck
	start 1; stick 1 nfs slow; end 1; hook 1; watch 50; did 0:read,DRAIN,publish,capture 3:sample,publish,log,incident_opened,publish,read 7:read,DRAIN,publish 25:sample 48:sample
	report 1 drained, lasted 0: Drained, not downed: job 1 may yet end by itself.
	pace 1 stuck; watch 30; did 16:sample,publish 17:publish 19:jobs,read,DOWN,node_downed,publish
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.

a step that cannot be measured is sampled every three minutes
	start 1; stick 1 nfs unmeasurable; end 1; hook 1; watch 400; did 0:read,DRAIN,publish,capture 3:sample,publish,log,incident_opened,publish,read 7:read,DRAIN,publish 186:sample 346:read 368:sample
	report 1 drained, lasted 0: Drained, not downed: job 1 may yet end by itself.

a step that has begun to move again is sampled before the DOWN, and keeps the node up
	start 1; start 2; other_step 2 60; stick 1 nfs; end 1; hook 1; watch 50; forget
	pace 1 slow; end 2; watch 30; did 1:publish 6:sample,publish 7:publish 28:sample
	node drained Kill task failed:NFS job=1.1 1 task in the kernel report=20270101T001640-1

a traced step and a user's own mount only drain the node
	start 1; stick 1 tracer; end 1; hook 1; watch 20
	report 1 drained, lasted 0: Drained, not downed: only a tracer holds the job.
	clear 1; watch 60; admin resumes; start 3; stick 3 users_mount; end 3; hook 2; watch 20
	report 2 drained, lasted 0: Drained, not downed: job 3 waits for a mount that a user may have made.

NodeAction=drain never downs
	set node_action 1; start 1; stick 1 nfs; end 1; hook 1; watch 20; did 0:read,DRAIN,publish,capture 3:sample,publish,log,incident_opened,publish,read 7:read,DRAIN,publish
	report 1 drained, lasted 0: Drained, not downed: NodeAction=drain.

NodeAction=none leaves the node to Slurm, and still reports
	set node_action 2; start 1; stick 1 nfs; end 1; hook 1; watch 20; did 0:publish,capture 3:sample,publish,log,incident_opened
	report 1 none, lasted 0: None: NodeAction=none leaves the node to Slurm.
	clear 1; watch 20; did 1:publish 2:incident_cleared
	report 1 none, lasted 25: None: NodeAction=none leaves the node to Slurm.

NodeAction=none ends a drain that has begun
	set auto_resume 1; start 1; stick 1 nfs; end 1; hook 1; watch 20; set node_action 2; watch 5; forget
	clear 1; watch 60; did 1:publish 2:incident_cleared
	report 1 downed, with the time of the kill, lasted 30: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.

a heterogeneous job that has left the node keeps it from being downed
	set recheck_interval 30; start 1 1 elsewhere; start 2 1; end 2; wait 5
	start 3; stick 3 nfs; end 3; hook 1; watch 200; did 5:read,DRAIN,publish,capture 8:sample,publish,jobs,log,incident_opened,publish,read 12:read,DRAIN,publish 41:sample 47:read,jobs,publish 73:sample 106:sample 115:read,jobs,publish 138:sample 171:sample 183:read 185:sample,jobs 186:publish
	report 1 drained, lasted 0: Drained, not downed: DOWN would end heterogeneous job 1, which has had a component on this node or on a failed one.
	end 1; watch 100; did 9:sample 41:sample 44:read,jobs,read,DOWN,node_downed,publish 74:sample 79:read

a heterogeneous job elsewhere counts only while one of its components is completing
	set recheck_interval 30; start 1 1 elsewhere; start 2 1 elsewhere; epilog 2 40; end 2
	start 3; stick 3 nfs; end 3; hook 1; watch 20
	report 1 drained, lasted 0: Drained, not downed: DOWN might end heterogeneous job 1, because slurmctld does not say which nodes its completing component had.
	watch 100
	node down Kill task failed:NFS job=3.1 1 task in the kernel report=20270101T001640-3

power saving keeps the node from being downed
	set power_saving 1; start 1; stick 1 nfs; end 1; hook 1; watch 60; did 0:read,DRAIN,publish,capture 3:sample,publish,log,incident_opened,publish,read 7:read,DRAIN,publish
	report 1 drained, lasted 0: Drained, not downed: Slurm's power saving could power a DOWN node off, because SuspendExcStates lacks down and drain.

a pending reboot keeps the node from being downed
	set recheck_interval 30; start 1; stick 1 nfs; end 1; admin reboots; hook 1; watch 200; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,log,incident_opened,publish 7:read,DRAIN,publish 36:sample 42:read 68:sample 76:read 101:sample 111:read 133:sample 145:read 165:sample 180:read 198:sample
	report 1 drained, lasted 0: Drained, not downed: a reboot has been asked for.

a pending power-down keeps the node from being downed
	start 1; stick 1 nfs; end 1; admin drains; admin powers_down; hook 1; watch 20
	report 1 drained, lasted 0: Drained, not downed: the node is to be powered down.

the pauses between calls double while slurmctld is silent, up to RecheckInterval
	set recheck_interval 60; set controller_silent 1; start 1; stick 1 nfs; end 1; hook 1; watch 300; did 0:read,publish,capture 3:sample,publish,log,incident_opened,read 12:read 30:read 66:sample 67:read 129:sample 135:read 191:sample 203:read 254:sample 271:read
	report 1 pending, lasted 0: Not drained yet: slurmctld has not answered, and stepfence keeps trying (no answer).
	set controller_silent 0; watch 100; did 13:sample 34:read,DRAIN 36:sample,publish,jobs,read,DOWN,node_downed 37:publish 99:sample
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.

the pauses keep growing while only the readings succeed, and start afresh after a change has arrived
	start 1; stick 1 nfs; end 1; fail DRAIN; watch 4; fail DRAIN; watch 8; fail DRAIN; watch 12; fail jobs; watch 40; did 1:read,DRAIN,publish,capture 4:sample,publish 5:log,incident_opened 6:read,DRAIN,publish 15:read,DRAIN,publish 34:read,DRAIN 36:sample,publish,jobs 37:publish 41:jobs,read,DOWN,node_downed,publish

the pauses start afresh after two readings in a row
	set recheck_interval 30; start 1; stick 1 nfs; end 1; watch 20; forget
	fail read; watch 100; fail read; watch 80; did 16:sample 18:read 40:read 48:sample 74:read 81:sample 109:read 113:sample 130:read 145:sample 165:read 178:sample

a lost reply to DRAIN is made up for by a reading
	start 1; stick 1 nfs; end 1; fail DRAIN reply; watch 30; did 1:read,DRAIN,publish,capture 4:sample,publish 5:log,incident_opened 6:read,jobs,read,DOWN,node_downed,publish
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.

a lost reply to DOWN is made up for by a reading
	start 1; stick 1 nfs; end 1; fail DOWN reply; watch 30; did 1:read,DRAIN,publish,capture 4:sample,publish,jobs,read,DOWN 5:log,incident_opened,publish 9:read,node_downed,publish
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.

a lost reply to DOWN is made up for, although Slurm has overwritten the reason
	start 1; stick 1 nfs; end 1; fail DOWN reply; hook 1; watch 30; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,log,incident_opened,publish 8:read,node_downed,DRAIN,publish
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.

a DOWN that is lost is sent again after a new job table
	start 1; stick 1 nfs; end 1; fail DOWN; watch 5
	report 1 drained, with the time of the kill, lasted 0: Drained, not downed: slurmctld has not answered, and stepfence keeps trying (no answer).
	watch 30; did 1:read,DRAIN,publish,capture 4:sample,publish,jobs,read,DOWN 5:log,incident_opened,publish 9:read,jobs,read,DOWN,node_downed,publish

a failed recheck does not change the report
	start 1; start 2; other_step 2 9999; stick 1 nfs; end 1; watch 20; set controller_silent 1; watch 400
	report 1 drained, lasted 0: Drained, not downed: job 2 runs here.

the hook takes a last reading, although the watcher is pausing after a failure
	start 1; stick 1 nfs; end 1; watch 20; set controller_silent 1; watch 400; set controller_silent 0; forget
	hook 1; watch 20; did 0:capture 3:sample,publish,read 7:read,DRAIN,publish

the overwrite is looked for at 4, 12 and 36 seconds
	start 1; stick 1 nfs; end 1; watch 20; set controller_silent 1; hook 1; set controller_silent 0; forget; watch 150; did 5:read 16:read 49:read

with several steps, the overwrite is looked for at 9 seconds
	start 1; stick 1 nfs; stick 1 nfs; end 1; hook 1; hook 2; watch 100; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish,capture 6:sample,publish 7:read 8:publish 16:read,DRAIN,publish
	node down Kill task failed:NFS job=1.1 2 tasks in the kernel report=20270101T001640-1

a second job that sticks later has the node read, and is named in the reason
	start 1; start 2; other_step 2 9999; stick 1 nfs; end 1; hook 1; watch 60; forget
	stick 2 disk; other_step 2 0; end 2; watch 30; did 1:read,publish,publish,capture 4:sample,publish,jobs,read,DOWN,node_downed 5:publish,log,incident_opened,publish
	node down Kill task failed:FS job=2.2 1 task in the kernel report=20270101T001745-2
	report 1 downed, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.
	clear 2; watch 30; did 1:publish,read,DRAIN 2:publish,incident_cleared,publish
	node down Kill task failed:NFS job=1.1 1 task in the kernel report=20270101T001640-1
	report 2 downed, with the time of the kill, lasted 31: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.

many steps that stick one after another leave calls for the DOWN and the return
	set auto_resume 1; start 1; start 2; other_step 2 9999; stick 1 nfs; end 1; hook 1; watch 20
	stick 1 nfs; hook 2; watch 20; stick 1 nfs; hook 3; watch 20; stick 1 nfs; hook 4; watch 20; did 0:read,DRAIN,publish,capture 3:sample,publish,log,incident_opened,publish,read 7:read,DRAIN,publish 24:capture 27:sample,publish,publish,read 36:read,DRAIN,publish 47:capture 51:sample,publish,publish,read 60:read,DRAIN,publish 71:capture 75:sample,publish,publish,read
	stick 1 nfs; hook 5; watch 20; stick 1 nfs; hook 6; watch 20; did 0:capture 3:sample,publish,publish,read 23:capture 27:sample,publish,publish,read
	other_step 2 0; end 2; watch 30; did 1:publish 6:sample,jobs,read,DOWN,node_downed 7:publish
	stick 1 nfs; hook 7; watch 20; stick 1 nfs; hook 8; watch 20; stick 1 nfs; hook 9; watch 20; did 0:capture 3:sample,publish,read 23:capture 27:sample,publish 47:capture 50:sample,publish
	clear 1; clear 2; clear 3; clear 4; clear 5; clear 6; clear 7; clear 8; clear 9; watch 100; did 1:publish 2:publish 25:read,RESUME,node_resumed,incident_cleared,publish
	node in service

with ReturnToService=2, a DOWN that Slurm has lifted is sent again only for a new incident
	set recheck_interval 30; set return_to_service 1; start 1; stick 1 nfs; end 1; hook 1; watch 20; forget
	slurm registers; watch 100; did 12:sample 18:read 44:sample 52:read 76:sample 87:read
	node drained Kill task failed:NFS job=1.1 1 task in the kernel report=20270101T001640-1

an administrator's resume ends our actions
	set recheck_interval 30; start 1; stick 1 nfs; end 1; hook 1; watch 20; forget; admin resumes; watch 100; did 12:sample 18:read,publish 44:sample 77:sample
	report 1 released, with the time of the kill, lasted 0: Downed. Someone has since resumed it, so stepfence leaves the node alone. Not rebooted: RebootCauses is not set.
	clear 1; watch 20; did 1:publish 2:incident_cleared
	report 1 released, with the time of the kill, lasted 125: Downed. Someone has since resumed it, so stepfence leaves the node alone. Not rebooted: RebootCauses is not set.

an administrator's reason ends our actions
	set recheck_interval 30; start 1; start 2; other_step 2 9999; stick 1 nfs; end 1; hook 1; watch 20; admin drains; watch 60
	report 1 released, lasted 0: Drained. Someone has since given it another reason ("ticket 1"), so stepfence leaves the node alone.
	node drained ticket 1

a reason that Slurm overwrites after a takeover is given back
	set auto_resume 1; start 1; stick 1 nfs; end 1; watch 20; forget; admin drains 5000; hook 1; watch 100; did 0:capture 3:sample,publish,read 4:publish 7:read,DRAIN
	node down with a timer ticket 1
	report 1 released, with the time of the kill, lasted 0: Downed. Someone has since given it another reason ("ticket 1"), so stepfence leaves the node alone. Not rebooted: RebootCauses is not set.

a reason is given back, although the reply is lost and the tasks have gone
	start 1; stick 1 nfs; end 1; watch 20; forget; admin drains; hook 1; clear 1; fail DRAIN reply; watch 100; did 0:capture 3:sample,publish,read 4:publish 5:incident_cleared 7:read,DRAIN 12:read
	node down ticket 1

a reason that Slurm has not overwritten is left alone
	start 1; stick 1 nfs; end 1; watch 20; admin drains; watch 330; forget
	set controller_silent 1; hook 1; set controller_silent 0; watch 100; did 0:capture 3:sample,publish,read 8:read 19:read 53:read
	node down ticket 1

a job that sticks after a takeover begins a drain of its own
	start 1; start 2; other_step 2 9999; stick 1 nfs; end 1; hook 1; watch 60; admin resumes; forget
	stick 2 disk; other_step 2 0; end 2; hook 2; watch 30; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 4:publish 12:read,DRAIN,publish
	report 1 released, lasted 0: Drained. Someone has since resumed it, so stepfence leaves the node alone.
	report 2 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.
	node down Kill task failed:FS job=2.2 1 task in the kernel report=20270101T001744-2
