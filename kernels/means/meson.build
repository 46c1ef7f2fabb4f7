sources = ['host.c', 'cuda.cu']
