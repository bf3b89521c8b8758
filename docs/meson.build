scdoc = find_program('scdoc', required: false, native: true, disabler: true)
foreach page, section : {'jobfs.1': '1', 'jobfs.7': '7', 'mount.jobfs.8': '8'}
  custom_target(
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + section,
  )
endforeach

doc_dir = get_option('datadir') / 'doc/jobfs'
install_data('../README.md', '../CHANGELOG.md', install_dir: doc_dir)
install_subdir('../examples', install_dir: doc_dir)
install_subdir(
  meson.current_source_dir(),
  exclude_files: ['meson.build', 'jobfs.1.scd', 'jobfs.7.scd', 'mount.jobfs.8.scd'],
  install_dir: doc_dir,
)
