programs += {'jobfs-local': {'sources': files('main.c'), 'dependencies': [runner]}}
