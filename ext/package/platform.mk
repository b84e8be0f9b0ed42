# What differs between the systems that CC may build for.

TARGET := $(shell $(CC) -dumpmachine)
COMMA := ,

ifneq ($(findstring darwin,$(TARGET))$(findstring macos,$(TARGET)),)
SO := dylib
# Apple's own SQLite is built without extension loading, so prefer Homebrew's headers.
PLATFORM_CFLAGS := $(addprefix -I,$(wildcard $(addsuffix /opt/sqlite/include,/opt/homebrew /usr/local)))

else ifneq ($(findstring mingw,$(TARGET))$(findstring windows,$(TARGET)),)
SO := dll
# With libgcc and winpthreads inside it, the DLL needs only what Windows has.
SO_LDFLAGS := -static
# gcc spills AVX registers with aligned moves to a stack that Windows aligns to only 16 bytes.
PLATFORM_CFLAGS := $(if $(findstring x86_64-w64-mingw,$(TARGET)),-Wa$(COMMA)-muse-unaligned-vector-move)

else
SO := so
endif
