slurm_prefix = get_option('slurm_prefix')
slurm_headers = include_directories(slurm_prefix == '' ? [] : slurm_prefix / 'include', is_system: true)
slurm_dirs = slurm_prefix == '' ? [] : [slurm_prefix / 'lib', slurm_prefix / 'lib64']

# Most installations have no pkg-config file.
libslurm = cc.find_library(
  'slurm',
  dirs: slurm_dirs,
  has_headers: 'slurm/slurm.h',
  header_include_directories: slurm_headers,
  required: get_option('slurm'),
)

if libslurm.found()
  programs += {
    'jobfs-slurm': {
      'sources': files(
        'accounting.c',
        'arrays.c',
        'control.c',
        'describe.c',
        'hooks.c',
        'history.c',
        'launch.c',
        'load.c',
        'machine.c',
        'main.c',
        'match.c',
        'memo.c',
        'progress.c',
        'push.c',
        'query.c',
        'record.c',
        'release.c',
        'request.c',
        'sbatch.c',
        'site.c',
        'srun.c',
        'steps.c',
        'submit.c',
        'tags.c',
      ),
      'dependencies': [
        common,
        options,
        supervisor,
        gio,
        declare_dependency(dependencies: libslurm, include_directories: slurm_headers),
      ],
      'c_args': '-DSLURM_PREFIX="@0@"'.format(slurm_prefix == '' ? '/usr/local' : slurm_prefix),
      'install_rpath': ':'.join(slurm_dirs),
    },
  }
endif
