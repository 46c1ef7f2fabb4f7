sources = ['cuda.cu', 'host.c']
