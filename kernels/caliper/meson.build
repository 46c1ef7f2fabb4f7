sources = ['cpu.c', 'cuda.cu']
