sources = ['cpu.c', 'cuda.cu', 'layout.c']
