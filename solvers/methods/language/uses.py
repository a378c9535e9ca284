"""Development puzzles whose right programs use each word. Written by fit_solver.py."""

USES = {
    "combine_panels": "split:7.9 gap:5.7 number_inked:4.7 which_inked:4 all_equal:3.3 panels:3 ruled:3 "
    "fold:1.1 ",
    "complete_figure": "all_turns:2.5 rotation:1.5 both_mirrors:1 shift:0.4 ",
    "crop_to": "box:11.2 objects:5.7 alone:5.3 colours:5.1 largest:4.2 blobs:3.5 most_rarest_ink:3.1 "
    "regions:2.4 panels:1.8 most_contents:1.5 symmetric:1.4 smallest:1.3 side_objects:1.2 "
    "touching_colour:1 inside:1 most_same_shape:1 same_shape:1 around:1 side_blobs:0.9 "
    "least_same_colour:0.3 ",
    "finish_copies": "scaled:1.4 turned:1.4 ",
    "let_cells_fall": "side:2 ",
    "line_up": "size:2 as_found:1 blobs:1 cell:1 colours:1 line:1 ring:1 ",
    "merge_panels": "rarest:5.8 panels:5.2 blobs:3.3 split:2.7 gap:2.5 ruled:1.9 fold:1.1 ",
    "mosaic_of_turns": "identity:13.2 flip_side_side:6.3 rotate_180:5.3 rotate_quarter:2 ",
    "pack_together": "cell:3.3 panels:2.4 side_objects:1 speck:0.7 blobs:0.6 ",
    "paint": "background:25.1 rarest_ink:10.5 nearest:6.2 nearest_ink:4.6 region:4.6 figure:4.5 "
    "layer:4.2 line_ink:3.3 commonest_ink:3.1 ink_seen_side_side:3 between_straight:2.8 "
    "grid:2.3 ink_beside_nearest:2.3 ink_seen_diagonally:2.3 mirrored_in_line_side:2.3 "
    "ink_seen_side:2.1 side_side_colour:2.1 best_identity:1.9 blob:1.5 line_start:1.5 "
    "colour_around:1.5 dot_beam_axis:1.4 panel:1.3 best_transpose:1.2 side_1:1.2 "
    "rarest_beam_straight:1.2 other_ink_straight:1.2 side_2:1.1 line_continued:1 "
    "ink_in_panel_line:1 between_axis:1 earlier_tiled:1 figure_tiled:1 ink_in_any_panel:1 "
    "least_inks_stretched:1 lesser_inks_stretched:1 ink_between_panels:0.9 partner:0.9 "
    "speck_beam_straight:0.9 ink_seen_straight:0.8 between_diagonally:0.8 "
    "other_ink_diagonally:0.8 rarest:0.7 seen_side:0.7 change_side:0.5 second_ink:0.5 "
    "between_around:0.4 ",
    "paint trait": "rotate_180:3.5 richest_stretched:3.2 nearest_colour:2.6 tiled:2.6 "
    "smallest_colour:1.7 colour:1.6 container_colour:1.5 rotate_quarter:1.3 "
    "place_by_size_colour:1.3 mirror_tiled:1.3 next_colour:1 opposite_colour:1 "
    "same_size_colour:0.9 larger_colour:0.7 largest_colour:0.6 same_holes_colour:0.6 "
    "content_colour:0.3 ",
    "placement": "move:19.7 copy:15.1 colour:10.2 side:8.7 copy_behind:7.7 trailing:7.4 beside:6.6 "
    "towards:6.2 trailing_until_blocked:4.7 grid:3.9 from:3.7 largest:3.3 centred_on:3.2 "
    "mirrored:2.7 larger_aligned:2.6 until_blocked:2.5 away:2.4 onto:2.2 one_step:2.1 "
    "side_side:2.1 larger_of_colour:2 mirrored_side_side:1.9 flip_side_side:1.8 "
    "mirrored_side:1.7 level_side:1.6 own_size:1.4 twin:1.2 corner:1.1 own_extent:1 "
    "repeated:0.6 rotate_180:0.6 repeated_apart:0.5 bulk:0.5 aligned:0.4 nearest:0.3 ",
    "resize_grid": "length:24.8 stretch:10 side_side:8.3 mirror_tile:3.9 inks:3 continue_period:2.9 "
    "tile:1.9 block_colour:1.9 commonest_ink:1.4 middle:1 ink_cells:1 colours:1 objects:1 "
    "rarest_ink:0.3 ",
    "step": "resize_grid:31.8 crop_to:18.6 map_colours:14.2 mosaic_of_turns:13.2 "
    "combine_panels:12 merge_panels:8.9 turn_grid:8.5 fill_by_symmetry:6.6 "
    "crop_to_ink:6.3 complete_figure:5.4 pack_together:4 hidden_patch:4 finish_copies:3 "
    "drop_repeated_lines:2 let_cells_fall:2 line_up:2 vote_by_symmetry:1 one_period:1 ",
    "test": "colour:54.4 region:31.9 blob:13.8 ink_straight:12 nearest:9.2 "
    "neighbours_straight:8.3 line_continued:7.3 panel:6.8 figure:6.4 inks_in_view_axis:6 "
    "line_ink_cells:5.2 view_axis:4.6 ink_around:4.5 nearest_side:4.1 side_1:4.1 "
    "nearest_distance:4.1 best_rotate_180:4 in_3x3:4 seen_side:3.9 layer:3.7 "
    "best_flip_side_side:3.4 best_transpose:3.2 rarest:2.9 line_colours:2.9 "
    "inks_in_view_straight:2.8 earlier_stretched:2.7 largest:2.6 ink_axis:2.5 in_2x2:2.5 "
    "best_identity:2.3 neighbours_around:2.1 mirrored_in_line_side:2.1 line_mod_3:2 "
    "antidiagonal_side:2 between_diagonally:1.9 side_side_2:1.9 neighbours_diagonally:1.8 "
    "alike_axis:1.8 other_ink_around:1.7 nearest_ink:1.7 line_mod_2:1.7 "
    "nearest_diagonal:1.5 between_straight:1.5 nearest_distance_odd:1.4 side_side_1:1.4 "
    "ink_diagonally:1.3 all_straight:1.1 longer_run:1.1 all_side:1.1 diagonal_side:1 "
    "ink_seen_side_side:1 side_side_colour:1 inks_in_view_diagonally:1 earlier_tiled:1 "
    "view_diagonally:1 ink_beside_nearest:1 change_side:1 line_most_inked:1 "
    "line_start:0.9 line_side_mod_2:0.9 line_end:0.9 partner:0.9 first_panel:0.9 "
    "nearest_off_line:0.8 nearest_steps_odd:0.8 line_ink:0.8 gap_side_odd:0.7 "
    "shorter_run:0.7 run_length:0.7 rarest_beam_axis:0.6 line_rarest_ink:0.5 side_3:0.4 "
    "run_middles:0.4 ink_seen_side:0.3 object:0.3 ",
    "test trait": "largest:14.8 depth:10.7 smallest:5.9 size:5.2 middle_lines:4.8 shape:4.3 place:4.1 "
    "on_diagonal:3.6 touching:3.5 axis_half:2.9 larger_sizes:2.9 solid:2.7 side_side:2.5 "
    "order_side_odd:2.5 on_border:2.4 holes:2.1 line_odd:2.1 size_odd:2.1 box_sides:2 "
    "flip_side_side:1.7 most_same_shape:1.6 transpose:1.6 order_side:1.6 symmetries:1.4 "
    "least_off_centre:1.3 larger_colour:1.2 twin_colour:1.1 most_ink:1 largest_colour:1 "
    "most_same_colour:1 palette:1 least_area:1 most_off_centre:0.9 turned_shape:0.9 "
    "tiled:0.7 square:0.7 least_commonest_ink:0.6 ink:0.5 smaller_sizes:0.5 "
    "diagonal_symmetry:0.4 most_rarest_ink:0.3 ",
    "turn_grid": "flip_side_side:3.4 transpose:2.7 rotate_180:1.7 rotate_quarter:0.7 ",
}
