# make                 ../saxpy.ptx becomes saxpy.hsaco, for three GPUs
# make saxpy.hsaco.o   the same, as an object file to link into a program
PTX2HSACO_ARCHITECTURES = gfx90a gfx942 gfx1100
vpath %.ptx ..

all: saxpy.hsaco
clean:
	$(RM) saxpy.hsaco saxpy.hsaco.h saxpy.hsaco.o
.PHONY: all clean

include ptx2hsaco.mk
