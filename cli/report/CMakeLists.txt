# The page's files become one string in the program. The scripts are joined in this order.
set(scripts elements.js painter.js plot.js devices.js waits.js results.js plan.js
            history.js findings.js suite.js verdict.js)
list(TRANSFORM scripts PREPEND page/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.html page/page.css
             ${scripts})
set(script "")
foreach(name IN LISTS scripts)
  file(READ ${name} text)
  string(APPEND script "${text}")
endforeach()
file(READ page/page.css style)
file(READ page/page.html html)
string(CONFIGURE "${html}" html @ONLY)
configure_file(page_template.cc.in page_template.cc @ONLY)

add_library(lockstep_report OBJECT case_pictures.cc case_witness.cc device_log.cc device_timeline.cc
            json_text.cc output_path.cc page.cc perfetto.cc plan_picture.cc results_picture.cc
            sites.cc waits_picture.cc)
lockstep_configure(lockstep_report)
target_link_libraries(lockstep_report PRIVATE lockstep::cli lockstep::fuzz
                      nlohmann_json::nlohmann_json)
lockstep_unite_folders(lockstep_report)
# Light optimization is much quicker to build, and draws quickly enough.
target_compile_options(lockstep_report PRIVATE -Og)
target_sources(lockstep_commands PRIVATE $<TARGET_OBJECTS:lockstep_report>
               ${CMAKE_CURRENT_BINARY_DIR}/page_template.cc)
