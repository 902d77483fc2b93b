/* Former names, until their last users are converted. */
#pragma once

#define build_begin(...) encode_begin(__VA_ARGS__)
#define build_end(...) encode_end(__VA_ARGS__)
#define build_string(...) encode_string(__VA_ARGS__)
#define build_trailer(...) encode_trailer(__VA_ARGS__)
#define build_attr(...) encode_attr(__VA_ARGS__)
#define build_event_update(...) encode_event_update(__VA_ARGS__)
#define build_event_names(...) encode_event_names(__VA_ARGS__)
#define build_note(...) encode_note(__VA_ARGS__)
#define build_mmap(...) encode_mmap(__VA_ARGS__)
#define build_mmap2(...) encode_mmap2(__VA_ARGS__)
#define build_comm(...) encode_comm(__VA_ARGS__)
#define build_task(...) encode_task(__VA_ARGS__)
#define build_ksymbol(...) encode_ksymbol(__VA_ARGS__)
#define build_build_id(...) encode_build_id(__VA_ARGS__)
#define build_file_id(...) encode_file_id(__VA_ARGS__)
#define build_feature(...) encode_feature(__VA_ARGS__)
#define build_tracing_data(...) encode_tracing_data(__VA_ARGS__)
#define build_finished_round encode_empty
#define census record_counts
#define decode_register_names field_names_registers
#define decode_branch branch_at
#define event_addr_has_symbol event_is_page_fault
#define FIRST_INVENTED_TIME OFF_CPU_FIRST_TIME
#define record_is_closing_total record_is_lost_total
#define census_add record_counts_add
#define census_samples record_counts_samples
#define census_lost_percent record_counts_lost_percent
#define census_free record_counts_free
#define decode_data_source field_names_data_source
#define decode_page_size field_names_page_size
#define decode_bits field_names_bits
