pmix = dependency('pmix', version: '>= 4.2', required: get_option('prrte'), include_type: 'system')

if pmix.found()
  programs += {
    'jobfs-prrte': {
      'sources': files(
        'connection.c',
        'find.c',
        'flight.c',
        'mailbox.c',
        'main.c',
        'notice.c',
        'runtime.c',
        'summary.c',
      ),
      'dependencies': [runner],
    },
    'jobfs-pmix': {
      'sources': files('notice.c', 'tool.c'),
      'dependencies': [supervisor, pmix],
    },
    'jobfs-rank': {
      'sources': files('mailbox.c', 'rank.c', 'relay.c'),
      'dependencies': [runner],
    },
  }
endif
