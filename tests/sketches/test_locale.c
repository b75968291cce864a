#include "sketches/registry.h"
#include "tests/support/test.h"

#include <locale.h>
#include <stdlib.h>

/* NOLINTBEGIN(cert-env33-c): few systems have such a locale installed, so localedef makes one. */
SF_TEST(settings_are_read_alike_under_a_decimal_comma) {
    char folder[] = "/tmp/sketchfold-test-XXXXXX";
    SF_CHECK(mkdtemp(folder) && setenv("LOCPATH", folder, 1) == 0);
    SF_CHECK(
        system(
            "cd $LOCPATH && printf 'CHARMAP\\n<U002C> \\\\x2c\\nEND CHARMAP\\n' >map &&"
            "printf 'LC_NUMERIC\\ndecimal_point \"<U002C>\"\\nthousands_sep \"\"\\ngrouping -1\\nEND LC_NUMERIC\\n' |"
            "localedef -c --quiet -f ./map ./comma; test -d comma") == 0);
    const bool has_comma = setlocale(LC_NUMERIC, "comma") && *localeconv()->decimal_point == ',';
    sf_spec spec;
    const sf_status status = sf_spec_parse("kll:error=0.005", &spec, &(sf_error){.message = ""});
    setlocale(LC_NUMERIC, "C");
    SF_CHECK(system("rm -r $LOCPATH") == 0 && unsetenv("LOCPATH") == 0);
    SF_CHECK(has_comma && status == SF_OK && spec.error == 0.005);
}
/* NOLINTEND(cert-env33-c) */
