# Reboots. reboot_causes 3 lists nfs and localfs. fence.story explains the lines.

a downed node is rebooted after RebootAfter, and resumed when it is back
	set auto_resume 1; set reboot_causes 3; set reboot_after 100; start 1; stick 1 disk; end 1; hook 1; watch 60; forget
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: the job has not yet been stuck for RebootAfter, which is 100s.
	watch 150; did 36:publish 89:sample,publish,cluster,warning 90:publish 91:read,reboot,reboot_requested,publish 99:read 108:read 127:read
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. stepfence has asked Slurm for a reboot: the cause is in RebootCauses, and the job was still stuck after 100s.
	boot 12; watch 60; did 101:publish 116:read,RESUME,node_resumed,incident_cleared,publish
	node in service
	report 1 resumed, with the time of the kill, lasted 315: Downed, and resumed once it had cleared. stepfence has asked Slurm for a reboot: the cause is in RebootCauses, and the job was still stuck after 100s.

a node that comes back with a GPU missing keeps Slurm's reason
	set auto_resume 1; set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; hook 1; watch 30; forget
	set gpu_is_missing 1; boot; watch 60; did 101:publish 116:read,incident_cleared,publish
	node down gres/gpu count reported lower than configured (7 < 8)
	report 1 downed, with the time of the kill, lasted 135: Downed. Slurm has since refused the node's registration ("gres/gpu count reported lower than configured (7 < 8)"), so stepfence leaves the node alone. stepfence has asked Slurm for a reboot: the cause is in RebootCauses, and the job was still stuck after 0s.

a reboot that does not come is given up at the first reading after ten minutes, and announced
	set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; hook 1; watch 1000; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 7:read,DRAIN 9:sample,publish,cluster,warning 10:publish 12:read,reboot,reboot_requested,publish 20:read 29:read 47:read 84:read 157:read 303:read 312:sample 600:read 615:sample 901:read,warning,reboot_failed,publish 917:sample
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. stepfence asked Slurm for a reboot, but the node has not rebooted in ten minutes; check RebootProgram. The node stays drained until someone reboots it.
	boot; watch 30
	report 1 downed, with the time of the kill, lasted 1105: Downed. The node waits to be resumed. stepfence asked Slurm for a reboot, which did not come in time. The node has rebooted since.

a reboot that times out is announced until the message is heard, and is not tried again
	set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; hook 1; watch 30; forget
	set notify_fails 1; slurm times_out; watch 30; set notify_fails 0; watch 30; clear 1; watch 5; did 13:read,warning,unheard,publish 23:unheard 33:reboot_failed 61:publish,read,REASON 63:incident_cleared,publish
	report 1 downed, with the time of the kill, lasted 96: Downed. The node waits to be resumed. stepfence asked Slurm for a reboot, but none came within ResumeTimeout; check RebootProgram. The node stays drained until someone reboots it.

a time-out that takes DRAIN off the node is not taken for a resume
	set timeout_undrains 1; set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; hook 1; watch 30; forget
	slurm times_out; watch 60; did 13:read,warning,reboot_failed,publish
	node down Kill task failed:FS job=1.1 1 task in the kernel report=20270101T001640-1 : reboot issued : reboot timed out
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. stepfence asked Slurm for a reboot, but none came within ResumeTimeout; check RebootProgram. The node stays drained until someone reboots it.

a request that is lost is tried again later
	set recheck_interval 30; set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; fail reboot; hook 1; watch 30
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: 'scontrol reboot' has failed, and syslog says why.
	watch 60; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 7:read,DRAIN 9:sample,publish,cluster,warning 10:publish 12:read,reboot,publish 20:read,warning,publish 42:sample 45:sample,publish,cluster,warning 46:publish 47:read,reboot,reboot_requested,publish 56:read 65:read 78:sample 83:read

a lost reply to the request is made up for by a reading
	set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; fail reboot reply; hook 1; watch 40; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 7:read,DRAIN 9:sample,publish,cluster,warning 10:publish 12:read,reboot,publish 20:read,reboot_requested,publish 29:read
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. stepfence has asked Slurm for a reboot: the cause is in RebootCauses, and the job was still stuck after 0s.

a lost reply to a request that has timed out since counts as that node's reboot
	set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; fail reboot reply; hook 1; watch 12; slurm times_out; watch 40
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. stepfence asked Slurm for a reboot, but none came within ResumeTimeout; check RebootProgram. The node stays drained until someone reboots it.

while too many nodes are fenced, the tries come ever further apart
	set recheck_interval 30; set reboot_causes 3; set reboot_after 0; set others_fenced 5
	start 1; stick 1 disk; end 1; hook 1; watch 300; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 7:read,DRAIN 9:sample,publish,cluster,warning 10:publish 42:sample 45:sample,publish,cluster,warning 46:publish 60:read 77:sample 95:read 110:sample 113:sample,publish,cluster,warning 114:publish 129:read 146:sample 164:read 178:sample 198:read 210:sample 233:read 243:sample 248:sample,publish,cluster,warning 249:publish 270:read 280:sample
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: 6 of the cluster's 100 nodes are fenced or rebooting, and RebootClusterPercent=5 allows 5.

a failed count of the cluster ends the try
	set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; fail cluster; hook 1; watch 60; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 7:read,DRAIN 9:sample,publish,cluster,warning 10:publish
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: ReportDir or slurmctld did not answer in time.

a reboot waits for its report, for a minute at most
	set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; hook 1; forget; watch 5; did 4:read,DRAIN 6:sample,publish,cluster,warning
	set report_dir_fails 1; watch 100; set report_dir_fails 0; watch 60; did 1:publish 60:warning 61:publish 122:publish
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: ReportDir or slurmctld did not answer in time.

a planned reboot is dropped when the tasks end
	set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; hook 1; watch 5; set report_dir_fails 1; watch 10; forget
	clear 1; watch 5; did 1:warning,read,REASON 2:incident_cleared

RebootMaxPerWeek holds a reboot back
	set reboot_causes 3; set reboot_after 0; set reboots_per_week 0; start 1; stick 1 disk; end 1; hook 1; watch 30; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 7:read,DRAIN 9:sample,publish,warning 10:publish
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: stepfence has had this node rebooted 0 times within a week, and RebootMaxPerWeek is 0.

a host with another node is not rebooted
	set reboot_causes 3; set reboot_after 0; set shared_host 1; start 1; stick 1 disk; end 1; hook 1; watch 30
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: this host runs another slurmd.

a silent server holds a reboot back until it answers
	set recheck_interval 30; set reboot_causes 3; set reboot_after 0; server hangs; start 1; stick 1 nfs; end 1; hook 1; watch 30; forget
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: the file server is silent, so the node would hang again.
	server answers; watch 60; did 6:read 32:sample 35:sample,publish,cluster,warning 36:publish 37:read,reboot,reboot_requested,publish 45:read 55:read

a cause that is not listed holds a reboot back
	set reboot_causes 2; set reboot_after 0; start 1; stick 1 nfs; end 1; hook 1; watch 30
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: the cause nfs is not in RebootCauses.

an earlier drain holds a reboot back
	set reboot_causes 3; set reboot_after 0; start 1; stick 1 disk; end 1; admin drains; hook 1; watch 30
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: someone else may have drained the node too.

a reason that Slurm overwrote unread holds a reboot back
	set reboot_causes 3; set reboot_after 100; start 1; stick 1 disk; end 1; watch 60; fail read; hook 1; watch 60
	report 1 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: someone else may have drained the node too.

a neighbour holds a reboot back, and a job that is only slow gets no word about a reboot
	set reboot_causes 3; set reboot_after 0; start 1; start 2; other_step 2 9999; stick 1 disk slow; end 1; hook 1; watch 30
	report 1 drained, lasted 0: Drained, not downed: job 1 may yet end by itself.
	pace 1 stuck; watch 30
	report 1 drained, lasted 0: Drained, not downed: job 2 runs here. Not rebooted: only a node that stepfence has downed for a stuck job is rebooted.

an incident that was taken over holds a reboot back
	set reboot_causes 3; start 1; stick 1 disk; end 1; hook 1; watch 30; admin resumes; watch 400; set reboot_after 0
	start 3; stick 3 disk; end 3; hook 2; watch 30
	report 2 downed, with the time of the kill, lasted 0: Downed and drained: the job has ended, and no other runs here. Not rebooted: an administrator has taken over incident 20270101T001640-1.

a second drain has a reboot of its own, with the pauses started afresh
	set auto_resume 1; set reboot_causes 3; set reboot_after 0; set others_fenced 5; start 1; stick 1 disk; end 1; hook 1; watch 30
	clear 1; watch 30; set others_fenced 0; forget; start 3; stick 3 disk; end 3; hook 2; watch 12; did 0:read,DRAIN,publish,capture 3:sample,publish,jobs,read,DOWN,node_downed,log,incident_opened,publish 7:read,DRAIN 9:sample,publish,cluster,warning 10:publish 12:read,reboot,reboot_requested,publish
