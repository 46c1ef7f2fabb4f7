sources = ['layout.c', 'cpu.c', 'cuda.cu']
