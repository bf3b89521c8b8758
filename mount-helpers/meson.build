paths = {'bindir': get_option('prefix') / get_option('bindir')}

install_symlink(
  'jobfs',
  pointing_to: get_option('prefix') / program_dir / 'jobfs',
  install_dir: get_option('bindir'),
)

configure_file(
  input: 'mount.jobfs.in',
  output: 'mount.jobfs',
  configuration: paths,
  install_dir: get_option('sbindir'),
  install_mode: 'rwxr-xr-x',
)

# systemd looks for a user's units under `share` in every prefix, a home included.
foreach kind, directory : {'system': 'lib', 'user': get_option('datadir')}
  install_data(
    configure_file(input: 'systemd' / kind + '.service.in', output: kind + '.service', configuration: paths),
    rename: 'jobfs.service',
    install_dir: directory / 'systemd' / kind,
  )
endforeach

install_subdir('images', install_dir: get_option('sysconfdir') / 'jobfs')
