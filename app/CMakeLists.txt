find_package(PkgConfig REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
find_package(Threads REQUIRED)

add_executable(parhelion_program
    main.c help.c ranks.c signals.c
    tree.c tree_read.c tree_write.c words.c keys.c values.c array_keys.c job.c
    session.c monitor.c targets.c division.c output.c
    image.c image_keys.c image_problem.c image_memory.c image_frames.c image_outcome.c
    lsq.c lsq_keys.c lsq_problem.c lsq_part.c
    spectral.c spectral_results.c ntf.c ntf_keys.c ntf_model.c unmix.c unmix_keys.c)
set_target_properties(parhelion_program PROPERTIES OUTPUT_NAME parhelion)
target_link_libraries(parhelion_program PRIVATE
    parhelion_io parhelion_mpi parhelion_reference PkgConfig::YAML Threads::Threads)
