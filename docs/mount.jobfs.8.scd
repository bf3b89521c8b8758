mount.jobfs(8)

# NAME

mount.jobfs - mount jobfs through mount(8) and fstab

# SYNOPSIS

*mount -t jobfs* [*-o* _OPTION_,...] *jobfs* _MOUNTPOINT_

*mount.jobfs jobfs* _MOUNTPOINT_ [*-fnsv*] [*-o* _OPTION_,...]

# DESCRIPTION

*mount*(8) runs this helper for the type *jobfs*, and the helper runs *jobfs*(1)
with the same mount options. The source is not used; write *jobfs*, so that
*mount -a* recognises a mount that is already there.

mount looks for helpers in /sbin only. If jobfs is installed in another prefix
than /usr, link _PREFIX_/sbin/mount.jobfs into /sbin.

*-f* does nothing and succeeds. *-n*, *-s* and *-v* are ignored. *remount* is
refused: unmount and mount again, which stops no job.

# EXAMPLE

This line in /etc/fstab gives all users of a login node one mount:

```
jobfs  /jobs  jobfs  backend=slurm,allow_other,_netdev,nofail  0  0
```

Unlike the systemd service, such a mount does not come back by itself after a
crash.

# EXIT STATUS

0 on success, 1 for wrong usage, and 32 if the mount fails.

# SEE ALSO

*jobfs*(1), *jobfs*(7), *mount*(8), *fstab*(5)
