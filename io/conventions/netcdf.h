#ifndef SF_CONVENTIONS_NETCDF_H
#define SF_CONVENTIONS_NETCDF_H

#include "io/decode/layout.h"

/* In netCDF-4, a dimension without a variable is a dataset whose attribute NAME starts so. */
#define SF_NETCDF_PLACEHOLDER "This is a netCDF dimension but not"

/* What netCDF fills a variable with that has no _FillValue. False for a type that netCDF lacks. */
bool sf_netcdf_default_fill(const sf_layout *layout, sf_value *fill);

#endif
