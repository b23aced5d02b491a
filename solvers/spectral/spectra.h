/* Spectra on the device, to be correlated with a tensor's pixels. */
#ifndef PH_SPECTRA_H
#define PH_SPECTRA_H

#include "kernels/nonnegative.h"
#include "solvers/spectral/coordinates.h"

/* Collective. Puts the problem's spectra in the workshop's scratch. */
parhelion_status ph_send_spectra(const ph_tensor *t, const ph_coordinates_problem *problem,
                                 ph_spectra *spectra);
int64_t ph_spectra_bytes(const ph_tensor *t, int count);
/* How many pixels to correlate at once with `count` spectra. */
int32_t ph_chunk_pixels(const ph_tensor *t, int count);

#endif
