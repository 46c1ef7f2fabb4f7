sources = ['avx2.c', 'cpu.c', 'cuda.cu', 'neon.c', 'scalar.c']
