"""Python objects cross out of a kernel as plain values (`crossing`), and their content is compared (`compare`)."""
