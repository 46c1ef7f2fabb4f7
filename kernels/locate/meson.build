sources = ['cpu.c', 'cuda.cu', 'layout.c', 'model.c']
