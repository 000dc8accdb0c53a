# The file formats, which tests read too.
lockstep_layer(cli npy.cc npz.cc tensor_files.cc)
target_link_libraries(lockstep_cli PUBLIC lockstep::spec PRIVATE PkgConfig::libzip)

add_library(lockstep_commands STATIC backends_command.cc buffers_command.cc characters.cc
            check_command.cc comparison.cc conform_command.cc conform_report.cc conform_table.cc
            deadlock.cc diagnostic.cc dump_folder.cc failed_case.cc fuzz_command.cc
            host_stand_in.cc junit.cc module_file.cc plan_file.cc progress_line.cc
            replay_command.cc rules_command.cc run_command.cc source_line.cc terminal.cc
            wording.cc)
lockstep_configure(lockstep_commands)
target_link_libraries(lockstep_commands PUBLIC lockstep::cli lockstep::fuzz)

add_subdirectory(report)
add_executable(lockstep arguments.cc json.cc main.cc)
add_executable(lockstep::lockstep ALIAS lockstep)
lockstep_configure(lockstep)
# These hold two large header-only libraries and nothing that takes time to run.
set_source_files_properties(arguments.cc json.cc PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(lockstep PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep PRIVATE lockstep_commands CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(lockstep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
