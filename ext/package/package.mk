# The static library, the amalgamation and `make install`.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
VERSION = $(shell sed -n 's/.*KNNJOIN_VERSION "\(.*\)"/\1/p' include/knnjoin.h)

STATIC_LIBRARY := $(BUILD)/libknnjoin.a
STATIC_OBJECTS := $(SOURCES:%.c=$(BUILD)/static/%.o)
AMALGAMATION := $(BUILD)/amalgamation/knnjoin.c

static: $(STATIC_LIBRARY)

$(STATIC_LIBRARY): $(STATIC_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

# SQLITE_CORE makes it call the SQLite that it is linked with.
$(BUILD)/static/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(KNN_CFLAGS) -DSQLITE_CORE $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

amalgamation: $(AMALGAMATION)

$(AMALGAMATION): $(SOURCES) $(wildcard include/*.h ext/*/*.h ext/package/*.py)
	@mkdir -p $(@D)
	python3 ext/package/amalgamate.py $@ $(SOURCES)
	cp include/knnjoin.h $(@D)

install: $(LIBRARY) $(STATIC_LIBRARY)
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(INCLUDEDIR)"
	install -m 755 $(LIBRARY) "$(DESTDIR)$(LIBDIR)"
	install -m 644 $(STATIC_LIBRARY) "$(DESTDIR)$(LIBDIR)"
	install -m 644 include/knnjoin.h "$(DESTDIR)$(INCLUDEDIR)"
	umask 022; { printf '%s=%s\n' libdir "$(LIBDIR)" includedir "$(INCLUDEDIR)" \
		filename $(notdir $(LIBRARY)) version $(VERSION); cat ext/package/knnjoin.pc.in; } \
		> "$(DESTDIR)$(LIBDIR)/pkgconfig/knnjoin.pc"

uninstall:
	rm -f "$(DESTDIR)$(INCLUDEDIR)/knnjoin.h" $(foreach file,pkgconfig/knnjoin.pc \
		$(notdir $(LIBRARY) $(STATIC_LIBRARY)),"$(DESTDIR)$(LIBDIR)/$(file)")

# For the Python and Node packages: puts the loadable library, stripped, in the folder $INTO.
bundle: $(LIBRARY)
	install -d "$$INTO"
	install -m 755 $(LIBRARY) "$$INTO"
	strip -S "$$INTO/$(notdir $(LIBRARY))"

-include $(STATIC_OBJECTS:.o=.d)

.PHONY: static amalgamation install uninstall bundle
