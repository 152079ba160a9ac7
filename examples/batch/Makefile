# make       compiles INPUT, which may be a whole CUDA library, into out/
# make run   finds the kernel `saxpy` through the manifest, and launches it with HIP
INPUT = ../saxpy.ptx
ARCHITECTURES = gfx90a,gfx942,gfx1100

out/manifest.json: $(INPUT)
	+ptx2hsaco --offload-arch=$(ARCHITECTURES) $(INPUT) --output-dir out

run: out/manifest.json
	python3 launch.py $<
.PHONY: run
