sources = ['layout.c', 'learn.c', 'cpu.c', 'cuda.cu']
