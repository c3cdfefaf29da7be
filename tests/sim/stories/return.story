# How a drain ends. fence.story explains the lines.

without AutoResume the reason says OK
	start 1; stick 1 nfs; end 1; hook 1; watch 30; forget; clear 1; watch 400; did 1:publish,read,REASON 2:incident_cleared,publish
	node down Kill task failed:OK job=1.1 cleared after 35s; cause was nfs report=20270101T001640-1
	report 1 downed, with the time of the kill, lasted 35: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.

AutoResume waits for slurmstepd, for the epilog, and then for 15 quiet seconds
	set auto_resume 1; start 1; epilog 1 30; stick 1 nfs; end 1; hook 1; watch 30; forget; clear 1 20; watch 40
	report 1 downed, with the time of the kill, lasted 35: Downed. Not resumed: a job's slurmstepd or epilog has not ended. stepfence will try again. Not rebooted: RebootCauses is not set.
	watch 60; did 1:publish 2:publish 61:incident_cleared 65:read,RESUME 66:node_resumed,publish
	node in service
	report 1 resumed, with the time of the kill, lasted 35: Downed, and resumed once it had cleared. Not rebooted: RebootCauses is not set.

the quiet time begins again when an epilog starts late
	set auto_resume 1; set has_cgroups 0; start 1; epilog 1 30; other_step 1 40; stick 1 nfs; end 1; hook 1; watch 30; forget
	clear 1; watch 100; did 1:publish 2:publish 45:read,RESUME,node_resumed,incident_cleared,publish

the node is read every RecheckInterval while an epilog runs
	set auto_resume 1; set recheck_interval 30; start 1; epilog 1 200; stick 1 nfs; end 1; hook 1; watch 30; forget
	clear 1; watch 80; admin resumes; watch 60; did 1:publish 2:publish 6:read 40:read 61:incident_cleared 75:read 109:read,publish
	report 1 released, with the time of the kill, lasted 37: Downed. Someone has since resumed it, so stepfence leaves the node alone. Not rebooted: RebootCauses is not set.

after a DOWN, AutoResume waits for the job's other steps
	set auto_resume 1; start 1; other_step 1 9999; stick 1 nfs; end 1; other_step 1 100; hook 1; watch 30; forget
	clear 1; watch 120; did 1:publish 2:publish 61:incident_cleared 81:read,RESUME,node_resumed,publish

a job that still runs does not hold back the resume of a node that was only drained
	set auto_resume 1; start 1; other_step 1 9999; stick 1 nfs; hook 1; watch 30; forget; clear 1; watch 60; did 1:publish 2:publish 16:read,RESUME,node_resumed,incident_cleared,publish
	node in service

a node that is completing is resumed later
	set auto_resume 1; start 1; start 2; epilog 2 150; stick 1 nfs; end 1; end 2; hook 1; watch 30; forget; clear 1; watch 30
	report 1 drained, lasted 35: Drained. Not resumed: a job's slurmstepd or epilog has not ended. stepfence will try again.
	watch 200; did 1:publish 2:publish 16:read,incident_cleared,publish 25:read 43:read 80:read 153:read,RESUME,node_resumed,publish

a failed epilog keeps the node out
	set auto_resume 1; start 1; epilog 1 5 fails; stick 1 nfs; end 1; hook 1; watch 30; clear 1; watch 60
	node down Kill task failed:OK job=1.1 cleared after 35s; cause was nfs resume=refused report=20270101T001640-1
	report 1 downed, with the time of the kill, lasted 35: Downed. Not resumed: slurmd's log shows that a prolog or epilog has failed, and Slurm drains a node for that. Not rebooted: RebootCauses is not set.

a step that clears at once waits for Slurm's overwrite
	set auto_resume 1; start 1; stick 1 nfs; end 1; hook 1; forget; clear 1; watch 60; did 1:publish 2:publish 4:read,publish 19:read,RESUME,node_resumed,incident_cleared,publish

a step that clears at once waits half a minute for an overwrite that never comes
	start 1; stick 1 nfs; end 1; watch 20; set controller_silent 1; hook 1; set controller_silent 0; forget; clear 1; watch 90; did 1:publish 2:publish 5:read 16:read 30:read,REASON,incident_cleared,publish

a step that clears before the node could be drained leaves the node alone
	set controller_silent 1; start 1; stick 1 nfs; end 1; watch 10; clear 1; watch 10; set controller_silent 0; watch 60; did 1:read,publish,capture 4:sample,publish 5:log,incident_opened 6:read 11:publish 12:publish 15:read 33:read 34:incident_cleared,publish
	node in service
	report 1 none, lasted 11: None: the job ended before the node could be drained.

ResumeCheckProgram is tried with growing pauses, up to four times RecheckInterval
	set auto_resume 1; set has_check 1; set check_fails 1; set recheck_interval 30
	start 1; stick 1 nfs; end 1; hook 1; watch 30; forget; clear 1; watch 600; did 1:publish 2:publish 16:check,read,REASON,resume_refused,incident_cleared,publish 25:read,check,read,publish 43:read,check,read,publish 78:read 80:read,check,read,publish 115:read 149:read 153:read,check,read,publish 188:read 222:read 256:read 289:read,check,read,publish 323:read 358:read 392:read 425:read,check,read,publish 459:read 494:read 528:read 560:read,check 561:read,publish 595:read
	node down Kill task failed:OK job=1.1 cleared after 37s; cause was nfs resume=refused report=20270101T001640-1
	report 1 downed, with the time of the kill, lasted 37: Downed. Not resumed: the check has failed. stepfence will try again. Not rebooted: RebootCauses is not set.
	set check_fails 0; watch 200; did 29:read 63:read 96:read,check,read,RESUME,node_resumed,publish
	report 1 resumed, with the time of the kill, lasted 37: Downed, and resumed once it had cleared. Not rebooted: RebootCauses is not set.

ResumeCheckProgram is not run while slurmctld is silent, nor on a node that the administrator has resumed
	set auto_resume 1; set has_check 1; set check_fails 1; start 1; stick 1 nfs; end 1; hook 1; watch 30; clear 1; watch 20; forget
	set controller_silent 1; watch 60; set controller_silent 0; admin resumes; watch 100; did 5:read 10:read 19:read 37:read 73:read 74:publish

ResumeCheckProgram is not run without AutoResume
	set has_check 1; start 1; stick 1 nfs; end 1; hook 1; watch 30; forget; clear 1; watch 30; did 1:publish,read,REASON 2:incident_cleared,publish

a step that sticks while the node waits to return starts the pauses afresh
	set auto_resume 1; set has_check 1; set check_fails 1; start 1; start 3; other_step 3 9999
	stick 1 nfs; end 1; hook 1; watch 30; clear 1; watch 100; forget
	stick 3 nfs; other_step 3 0; end 3; watch 20; did 1:read,DRAIN,publish,publish,capture 4:sample,publish,jobs,read,DOWN,node_downed 5:publish,log,incident_opened,publish
	report 2 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: RebootCauses is not set.
	clear 2; watch 40; did 1:publish 2:publish,publish 16:check,read,REASON,resume_refused,publish,incident_cleared,publish

a lost reply to RESUME is made up for by a reading
	set auto_resume 1; start 1; stick 1 nfs; end 1; hook 1; watch 30; forget; fail RESUME reply; clear 1; watch 60; did 1:publish 2:publish 16:read,RESUME 21:read,node_resumed,incident_cleared,publish
	report 1 resumed, with the time of the kill, lasted 35: Downed, and resumed once it had cleared. Not rebooted: RebootCauses is not set.

a RESUME that is lost is sent again
	set auto_resume 1; start 1; stick 1 nfs; end 1; hook 1; watch 30; forget; fail RESUME; clear 1; watch 60; did 1:publish 2:publish 16:read,RESUME 21:read,RESUME,node_resumed,incident_cleared,publish

a lost reply to OK is made up for by a reading
	start 1; stick 1 nfs; end 1; hook 1; watch 30; forget; fail REASON reply; clear 1; watch 60; did 1:publish,read,REASON 2:publish 6:read,incident_cleared,publish
	report 1 downed, with the time of the kill, lasted 35: Downed. The node waits to be resumed. Not rebooted: RebootCauses is not set.

the fourth resume within a day is refused, and a day later one is allowed again
	set auto_resume 1; start 1; stick 1 nfs; end 1; watch 9; clear 1; watch 30; start 2; stick 2 nfs; end 2; watch 9; clear 2; watch 30
	start 3; stick 3 nfs; end 3; watch 9; clear 3; watch 30; start 4; stick 4 nfs; end 4; watch 9; forget; clear 4; watch 30; did 1:publish,read,REASON,resume_refused 2:incident_cleared,publish
	node down Kill task failed:OK job=4.4 cleared after 11s; cause was nfs resume=refused report=20270101T001841-4
	report 4 downed, with the time of the kill, lasted 11: Downed. Not resumed: the node is flapping, with three resumes within a day. Not rebooted: RebootCauses is not set.
	admin resumes; wait 86400; start 5; stick 5 nfs; end 5; watch 9; clear 5; watch 30
	node in service

an earlier reason is put back with its ResumeAfter, once the job has gone
	set auto_resume 1; start 1; epilog 1 20; stick 1 nfs; end 1; admin drains 5000; hook 1; watch 30
	node down Kill task failed:NFS job=1.1 1 task in the kernel report=20270101T001640-1; was: ticket 1
	forget; clear 1; watch 60; did 1:publish 2:publish 35:read,DRAIN,incident_cleared,publish
	node down with a timer ticket 1
	report 1 restored, with the time of the kill, lasted 35: Downed. The node has its earlier reason back, so stepfence does not resume it. Not rebooted: RebootCauses is not set.

an earlier reason with no timer is put back at once, although the reply is lost
	set auto_resume 1; start 1; epilog 1 20; stick 1 nfs; end 1; admin drains; hook 1; watch 30; forget
	fail DRAIN reply; clear 1; watch 60; did 1:publish,read,DRAIN 2:publish 6:read,incident_cleared,publish
	node down ticket 1
	report 1 restored, with the time of the kill, lasted 35: Downed. The node has its earlier reason back, so stepfence does not resume it. Not rebooted: RebootCauses is not set.

an earlier reason does not carry over to the next drain
	set auto_resume 1; start 1; stick 1 nfs; end 1; admin drains 5000; hook 1; watch 30; clear 1; watch 60; admin resumes; wait 60
	start 3; stick 3 nfs; end 3; hook 2; watch 30; forget; clear 2; watch 60; did 1:publish 2:publish 16:read,RESUME,node_resumed,incident_cleared,publish
	node in service

a node whose reason Slurm overwrote unread is not resumed
	set auto_resume 1; start 1; stick 1 nfs; end 1; watch 60; fail read; hook 1; watch 30; forget; clear 1; watch 60; did 1:publish,read,REASON,resume_refused 2:incident_cleared,publish
	node down Kill task failed:OK job=1.1 cleared after 95s; cause was nfs resume=refused report=20270101T001641-1; was: unknown
	report 1 downed, with the time of the kill, lasted 95: Downed. Not resumed: someone else may have drained the node too. Not rebooted: RebootCauses is not set.

a node that still says OK keeps its standing when the next job sticks
	start 1; start 3; other_step 3 9999; stick 1 nfs; end 1; hook 1; watch 30; clear 1; watch 60; set auto_resume 1; forget
	stick 3 nfs; other_step 3 0; end 3; hook 2; watch 30; clear 2; watch 60; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 7:read,DRAIN,publish 35:publish 36:publish 50:read,RESUME,node_resumed,incident_cleared,publish
	node in service

an incident that was taken over and is still open keeps the node out
	set auto_resume 1; start 1; stick 1 nfs; end 1; hook 1; watch 30; admin resumes; watch 400
	start 3; stick 3 nfs; end 3; hook 2; watch 30; clear 2; watch 60
	report 2 downed, with the time of the kill, lasted 35: Downed. Not resumed: another incident is open. Not rebooted: RebootCauses is not set.

a reboot that the administrator has asked for postpones the resume
	set auto_resume 1; start 1; start 2; other_step 2 9999; stick 1 nfs; end 1; hook 1; watch 30; admin reboots; forget; clear 1; watch 100; did 1:publish 2:publish 16:read,incident_cleared,publish 25:read,publish 43:read,publish 80:read,publish
	report 1 drained, lasted 35: Drained. Not resumed: a reboot has been asked for. stepfence will try again.

a reboot that the administrator has asked for does not hold back the tag OK
	start 1; start 2; other_step 2 9999; stick 1 nfs; end 1; hook 1; watch 30; admin reboots; forget; clear 1; watch 30; did 1:publish,read,REASON 2:incident_cleared,publish

a power-down that the administrator has asked for is not called off
	set auto_resume 1; start 1; start 2; other_step 2 9999; stick 1 nfs; end 1; hook 1; watch 30; admin powers_down; clear 1; watch 60
	report 1 drained, lasted 35: Drained. Not resumed: the node is to be powered down.

a drain for a hung mount ends with the hang, and does not count as a resume
	set drains_for_hangs 1; start 1; server hangs; watch 50; did 1:read,DRAIN,publish 3:publish 4:log,incident_opened,publish
	node drained Hung mount:NFS on /home jobs=1 report=20270101T001641-1
	report 0 drained, lasted 0: Drained, not downed: stepfence downs no node for a hung mount.
	server answers; watch 30; did 1:publish,read,RESUME,node_resumed 2:incident_cleared,publish
	report 0 resumed, lasted 51: Drained, and resumed once the hang had ended.
	server hangs; watch 9; server answers; watch 9; server hangs; watch 9; server answers; watch 9
	set auto_resume 1; stick 1 nfs; end 1; watch 9; clear 1; watch 30
	node in service

a drain for a hung mount ends, although the node has been resumed three times that day
	set auto_resume 1; set drains_for_hangs 1; start 1; stick 1 nfs; end 1; watch 9; clear 1; watch 30
	start 2; stick 2 nfs; end 2; watch 9; clear 2; watch 30; start 3; stick 3 nfs; end 3; watch 9; clear 3; watch 30
	server hangs; watch 9; server answers; watch 9
	node in service

a job that sticks on a node that is drained for a hung mount gets a true report, and ends the drain's own resume
	set drains_for_hangs 1; start 1; start 2; other_step 2 9999; server hangs; watch 30; stick 1 nfs; end 1; hook 1
	report 1 drained, lasted 0: Drained, not downed: job 2 runs here.
	watch 30
	node drained Kill task failed:NFS job=1.1 1 task in the kernel report=20270101T001710-1
	clear 1; watch 30
	node drained Hung mount:NFS on /home jobs=1,2 report=20270101T001641-1
	server answers; watch 30
	node drained Hung mount:OK cleared after 96s; cause was nfs on /home report=20270101T001641-1

a drain for a hung mount does not end by itself after a boot
	set drains_for_hangs 1; start 1; server hangs; watch 30; boot; watch 30
	node drained Hung mount:OK gone with a reboot within 2m; cause was nfs on /home resume=refused report=20270101T001641-1

a boot keeps the earlier reason
	start 1; stick 1 nfs; end 1; admin drains; hook 1; watch 30; forget; boot; watch 30; did 101:read,DRAIN,publish 102:incident_cleared
	node down ticket 1

a boot before our reason is back leaves the node to the administrator
	set auto_resume 1; start 1; stick 1 nfs; end 1; hook 1; wait 2; forget; boot; watch 30; did 101:publish 116:read,incident_cleared,publish
	node down Kill task failed
	report 1 released, with the time of the kill, lasted 106: Downed. After a reboot or an upgrade the node does not have stepfence's reason, so stepfence leaves the node alone. Not rebooted: RebootCauses is not set.

a reason that the administrator gives during a boot is left alone
	set auto_resume 1; start 1; stick 1 nfs; end 1; hook 1; watch 30; forget; boot; admin drains; watch 30; did 101:publish 116:read,incident_cleared,publish
	report 1 released, with the time of the kill, lasted 135: Downed. Someone has since given it another reason ("ticket 1"), so stepfence leaves the node alone. Not rebooted: RebootCauses is not set.

a ResumeAfter that has run out is not put back after a failed epilog
	start 1; epilog 1 5 fails; stick 1 nfs; end 1; admin drains 100; hook 1; watch 300; clear 1; watch 60
	node down ticket 1

a ResumeAfter that has run out resumes the node once the job has gone
	start 1; epilog 1 5; stick 1 nfs; end 1; admin drains 100; hook 1; watch 300; clear 1; watch 60
	node in service
