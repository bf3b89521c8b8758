executable('bench-reads', 'reads.c', dependencies: glib)
executable('bench-waiters', 'waiters.c', dependencies: [glib, dependency('threads')])
