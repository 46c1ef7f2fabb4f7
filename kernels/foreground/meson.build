sources = ['host.c', 'cpu.c', 'cuda.cu']
