#pragma once

#include "isokern/detail/math/floats.hpp"

// Written by scripts/fit-mathematics.py. An error is a share of the result that the approximation goes into.
namespace isokern::detail::math {

// log(2)
template <class R>
inline constexpr auto kLn2 = by_precision<R>(0.6931472F, 0.6931471805599453);

// The same. The head's product with an exponent is exact.
template <class R>
inline constexpr auto kLn2Head = by_precision<R>(0.69314575F, 0.6931471805598903);
template <class R>
inline constexpr auto kLn2Rest = by_precision<R>(1.4286068e-06F, 5.497923018708371e-14);

// log10(2), likewise.
template <class R>
inline constexpr auto kLog10Of2Head = by_precision<R>(0.3010254F, 0.30102999566383914);
template <class R>
inline constexpr auto kLog10Of2Rest = by_precision<R>(4.605039e-06F, 1.42050232272661e-13);

// log2(e), and what its rounding left out.
template <class R>
inline constexpr auto kLog2OfE = by_precision<R>(1.442695F, 1.4426950408889634);
template <class R>
inline constexpr auto kLog2OfERest = by_precision<R>(1.925963e-08F, 2.0355273740931033e-17);

// log10(e)
template <class R>
inline constexpr auto kLog10OfE = by_precision<R>(0.4342945F, 0.4342944819032518);
template <class R>
inline constexpr auto kLog10OfERest = by_precision<R>(-1.010305e-08F, 1.098319650216765e-17);

// pi / 2
template <class R>
inline constexpr auto kHalfPi = by_precision<R>(1.5707964F, 1.5707963267948966);
template <class R>
inline constexpr auto kHalfPiRest = by_precision<R>(-4.371139e-08F, 6.123233995736766e-17);
template <class R>
inline constexpr auto kHalfPiLast = by_precision<R>(-1.7151245e-15F, -1.4973849048591698e-33);

// The same, with a head so short that most sums with it are exact.
template <class R>
inline constexpr auto kQuarterTurnHead = by_precision<R>(1.5F, 1.5);
template <class R>
inline constexpr auto kQuarterTurnRest = by_precision<R>(0.070796326F, 0.07079632679489661);

// 2 / pi
template <class R>
inline constexpr auto kTwoOverPi = by_precision<R>(0.63661975F, 0.6366197723675814);

// sqrt(2)
template <class R>
inline constexpr auto kSqrt2 = by_precision<R>(1.4142135F, 1.4142135623730951);

// (log(2 pi) - 1) / 2
template <class R>
inline constexpr auto kStirling = by_precision<R>(0.41893855F, 0.4189385332046727);

// What erfc adds to the square of its argument.
template <class R>
inline constexpr auto kErfcShift = by_precision<R>(0.5722656F, 0.572265625);

// What ndtr adds to the square of its argument.
template <class R>
inline constexpr auto kNdtrShift = by_precision<R>(1.8378906F, 1.837890625);

// The slope of erfinv_series' function, less 1.
template <class R>
inline constexpr auto kErfinvExcess = by_precision<R>(-0.11377308F, -0.11377307454724199);

// The slope of ndtri_series' function, less 1.
template <class R>
inline constexpr auto kNdtriExcess = by_precision<R>(0.25331414F, 0.25331413731550023);

// (exp(x) - 1 - x) / x^2
template <class R>
ISOKERN_INLINE R exp_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From -0.3467 to 0.3467, within 3e-09.
    return polynomial(x, 0.49999994F, 0.16666521F, 0.04166827F, 0.008368666F, 0.001382046F);
  } else {
    // From -0.3467 to 0.3467, within 4e-18.
    return polynomial(x, 0.5000000000000011, 0.16666666666666435, 0.04166666666652687, 0.008333333333479822,
                      0.0013888888944381614, 0.00019841269538263821, 2.4801492398159178e-05,
                      2.7557558103681323e-06, 2.7630478342021807e-07, 2.5008998976714143e-08);
  }
}

// The same
template <class R>
ISOKERN_INLINE R expm1_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From -0.3467 to 0.3467, within 5e-10.
    return polynomial(x, 0.5F, 0.16666666F, 0.041666478F, 0.008333565F, 0.0013933694F, 0.00019745F);
  } else {
    // From -0.3467 to 0.3467, within 3e-19.
    return polynomial(x, 0.5, 0.16666666666666677, 0.04166666666666661, 0.008333333333321459,
                      0.0013888888888923966, 0.0001984126988650028, 2.4801587237022212e-05,
                      2.755724387268933e-06, 2.755735344454643e-07, 2.510914453081114e-08,
                      2.0889297495937613e-09);
  }
}

// (2^x - 1) / x
template <class R>
ISOKERN_INLINE R exp2_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From -0.5 to 0.5, within 4e-09.
    return polynomial(x, 0.6931472F, 0.24022643F, 0.055503584F, 0.009618995F, 0.0013391466F, 0.00015199896F);
  } else {
    // From -0.5 to 0.5, within 5e-18.
    return polynomial(x, 0.6931471805599453, 0.2402265069591013, 0.0555041086648223, 0.009618129107594377,
                      0.0013333558146371213, 0.00015403530456833652, 1.5252733814509028e-05,
                      1.3215435405522845e-06, 1.0178083168508606e-07, 7.073764022269227e-09,
                      4.45047340130976e-10);
  }
}

// (log(1 + x) - x + x^2 / 2) / x^3
template <class R>
ISOKERN_INLINE R log_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From -0.25 to 0.5, within 5e-09.
    return polynomial(x, 0.3333345F, -0.25000104F, 0.19990829F, -0.1664699F, 0.14478078F, -0.13163795F,
                      0.10470617F, -0.04513488F);
  } else {
    // From -0.25 to 0.5, within 2e-18.
    return polynomial(x, 0.3333333333333327, -0.25000000000001915, 0.20000000000032372, -0.16666666666194876,
                      0.1428571428006365, -0.1250000003847742, 0.1111111158394784, -0.0999999883003828,
                      0.09090887896223616, -0.08333329639299815, 0.07692822110128861, -0.07143928538081937,
                      0.06660701335304016, -0.06224702192559578, 0.05891894634118159, -0.0577837193848081,
                      0.05659572393999836, -0.047215433729102974, 0.026594114078467658,
                      -0.007087823802998854);
  }
}

// The same
template <class R>
ISOKERN_INLINE R centred_log_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From -0.2929 to 0.4143, within 6e-09.
    return polynomial(x, 0.3333333F, -0.2500082F, 0.20001236F, -0.16623402F, 0.14201769F, -0.13159938F,
                      0.12760802F, -0.076335095F);
  } else {
    // From -0.2929 to 0.4143, within 1e-18.
    return polynomial(x, 0.33333333333333454, -0.24999999999998915, 0.19999999999945794, -0.16666666666915678,
                      0.14285714293875193, -0.12499999981908795, 0.1111111051425804, -0.10000000388037569,
                      0.09090933563079451, -0.0833334564646641, 0.07691713291464305, -0.07142001553462846,
                      0.06675164075039071, -0.06269792557200043, 0.05817646843190203, -0.05326764796399285,
                      0.0541661351272797, -0.06275464060507727, 0.056955124826832154, -0.024261159451606708);
  }
}

// The same
template <class R>
ISOKERN_INLINE R short_log_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From -0.0345 to 0.0345, within 1e-11.
    return polynomial(x, 0.33333325F, -0.24999985F, 0.2002294F, -0.16694331F);
  } else {
    // From -0.0345 to 0.0345, within 1e-20.
    return polynomial(x, 0.3333333333333333, -0.24999999999998193, 0.2000000000000977, -0.16666666678992365,
                      0.14285714273235037, -0.12499972125789725, 0.11111105941103677, -0.10025705446130143,
                      0.09108338749008987);
  }
}

// (sin(r) - r) / r^3, where x = r^2
template <class R>
ISOKERN_INLINE R sin_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 0.627264, within 4e-09.
    return polynomial(x, -0.16666654F, 0.00833211F, -0.00019508676F);
  } else {
    // From 0 to 0.627264, within 4e-18.
    return polynomial(x, -0.16666666666666627, 0.008333333333321126, -0.0001984126982877155,
                      2.755731333046623e-06, -2.5050701196265304e-08, 1.5893476685512984e-10);
  }
}

// (cos(r) - 1) / r^2, where x = r^2
template <class R>
ISOKERN_INLINE R cos_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 0.6273, within 1e-10.
    return polynomial(x, -0.5F, 0.041666646F, -0.0013887301F, 2.4430728e-05F);
  } else {
    // From 0 to 0.6273, within 7e-20.
    return polynomial(x, -0.5, 0.04166666666666658, -0.0013888888888871098, 2.4801587287662825e-05,
                      -2.7557313842170274e-07, 2.0875655578563016e-09, -1.1356212065474127e-11);
  }
}

// (tan(r) - r) / r^3, where x = r^2
template <class R>
ISOKERN_INLINE R tan_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 0.627264, within 1e-09.
    return polynomial(x, 0.33333352F, 0.13332577F, 0.054069933F, 0.02122922F, 0.010976241F, -9.226271e-05F,
                      0.004467713F);
  } else {
    // From 0 to 0.627264, within 1e-18.
    return polynomial(x, 0.3333333333333339, 0.1333333333332356, 0.053968253973885945, 0.02186948837218603,
                      0.008863238363623367, 0.003592096258442655, 0.001456078463257202, 0.0005887000248830348,
                      0.0002443388166563536, 8.205239680339119e-05, 6.997049035918565e-05,
                      -2.9116388601067036e-05, 5.154771885130364e-05, -2.5718082365212175e-05,
                      1.012076717194423e-05);
  }
}

// (asin(r) - r) / r^3, where x = r^2
template <class R>
ISOKERN_INLINE R asin_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 0.25, within 5e-09.
    return polynomial(x, 0.16666752F, 0.074953124F, 0.04546861F, 0.024187865F, 0.042152677F);
  } else {
    // From 0 to 0.25, within 1e-17.
    return polynomial(x, 0.16666666666665408, 0.07500000000337032, 0.04464285682837447, 0.03038195913371174,
                      0.022371758146246392, 0.017359703167743382, 0.0138852520726592, 0.01216909954050272,
                      0.006528466551294256, 0.019526915249138327, -0.01622213850658007, 0.03191082914546147);
  }
}

// (atan(r) - r) / r^3, where x = r^2
template <class R>
ISOKERN_INLINE R atan_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 1, within 2e-08.
    return polynomial(x, -0.33333153F, 0.19993766F, -0.1421099F, 0.10665734F, -0.0755162F, 0.043204717F,
                      -0.016363485F, 0.002919574F);
  } else {
    // From 0 to 1, within 5e-18.
    return polynomial(x, -0.33333333333333065, 0.19999999999951065, -0.14285714282555945, 0.11111111006533506,
                      -0.09090906995162212, 0.07692279755494534, -0.06666403420102145, 0.058805242413558084,
                      -0.05253503423275934, 0.047222730007281964, -0.04219054620609513, 0.03663945791787282,
                      -0.029900077088131333, 0.021980320493746663, -0.013896382204618692,
                      0.007193601311612556, -0.00288344997861019, 0.0008308111307588964,
                      -0.00015205176059144396, 1.3214285166076958e-05);
  }
}

// (sinh(r) - r) / r^3, where x = r^2
template <class R>
ISOKERN_INLINE R sinh_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 1, within 4e-10.
    return polynomial(x, 0.16666667F, 0.008333315F, 0.00019841664F, 2.7899996e-06F);
  } else {
    // From 0 to 1, within 3e-19.
    return polynomial(x, 0.16666666666666669, 0.008333333333332969, 0.0001984126984153284,
                      2.7557319129807086e-06, 2.5052126950142525e-08, 1.6056993165141692e-10,
                      7.766118538644159e-13);
  }
}

// (tanh(r) - r) / r^3, where x = r^2
template <class R>
ISOKERN_INLINE R tanh_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 0.390625, within 5e-09.
    return polynomial(x, -0.3333328F, 0.13331416F, -0.05373794F, 0.020634118F, -0.005700092F);
  } else {
    // From 0 to 0.390625, within 1e-17.
    return polynomial(x, -0.33333333333332854, 0.13333333333261993, -0.05396825393123433, 0.02186948757548221,
                      -0.008863220995856801, 0.0035919891261524143, -0.0014549586597597504,
                      0.0005863158926840931, -0.00022856300991816884, 7.714310165387441e-05,
                      -1.607199232325931e-05);
  }
}

// (acosh(1 + x) / sqrt(2 x) - 1) / x
template <class R>
ISOKERN_INLINE R acosh_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 0.5625, within 2e-09.
    return polynomial(x, -0.08333314F, 0.018744994F, -0.005537335F, 0.0017333122F, -0.00039011F);
  } else {
    // From 0 to 0.5625, within 2e-18.
    return polynomial(x, -0.08333333333333236, 0.01874999999987992, -0.0055803571376942685,
                      0.0018988714161967811, -0.0006991285538976525, 0.000271125422838388,
                      -0.0001090374675303712, 4.4887526052896446e-05, -1.844400721750178e-05,
                      7.056787912901438e-06, -2.14142005707939e-06, 3.6113972556374524e-07);
  }
}

// (1 - x)^(-1/3)
template <class R>
ISOKERN_INLINE R cbrt_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From -0.11 to 0.11, within 3e-06.
    return polynomial(x, 0.9999973F, 0.33332422F, 0.22398199F, 0.17511243F);
  } else {
    // From -0.11 to 0.11, within 3e-06.
    return polynomial(x, 0.9999973341808965, 0.33332422333224815, 0.2239801881810676, 0.17511261720481014);
  }
}

// (1 - x)^(-1/2)
template <class R>
ISOKERN_INLINE R rsqrt_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From -0.072 to 0.072, within 3e-05.
    return polynomial(x, 0.9999982F, 0.50121903F, 0.37675804F);
  } else {
    // From -0.072 to 0.072, within 1e-09.
    return polynomial(x, 1.0000000009896528, 0.5000000054045041, 0.3749965662417008, 0.3124933506652135,
                      0.2752008616063302, 0.2482652874493286);
  }
}

// erf(r) / r - 1, where x = r^2
template <class R>
ISOKERN_INLINE R erf_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 1, within 1e-09.
    return polynomial(x, 0.12837917F, -0.37612626F, 0.11283583F, -0.026853694F, 0.0051880814F, -0.0008007975F,
                      7.8465164e-05F);
  } else {
    // From 0 to 1, within 1e-17.
    return polynomial(x, 0.12837916709551256, -0.3761263890318346, 0.11283791670942668, -0.02686617064293331,
                      0.005223977604951589, -0.0008548325882504097, 0.00012055292368655448,
                      -1.4924691828675512e-05, 1.6446905110429133e-06, -1.6204739282818587e-07,
                      1.3704735277410807e-08, -7.768690212931615e-10);
  }
}

// erfc(1 + x)^(1/4)
template <class R>
ISOKERN_INLINE R erfc_root(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 3, within 1e-08.
    return polynomial(x, 0.6297695F, -0.4154857F, 0.0043285904F, 0.050788026F, -0.003677341F, -0.005554942F,
                      0.0013690428F, 8.425069e-06F, -2.3285047e-05F);
  } else {
    // From 0 to 5, within 2e-17.
    return polynomial(x, 0.6297695139034098, -0.41548532216163464, 0.004315721726883667, 0.050890549424065006,
                      -0.004030979476793241, -0.00493082985356411, 0.0007767953125931396,
                      0.0002961148649170705, -7.34026283181808e-05, -9.501611364609248e-06,
                      3.624313770090556e-06, 2.6573440158082697e-07, -1.4009786207616215e-07,
                      -7.070141775813451e-09, 2.230891784253692e-09, 2.292817640565515e-09,
                      -9.585721383733933e-10, 1.7393435991762447e-10, -1.7558460884153225e-11,
                      9.687465940827687e-13, -2.2946922683994048e-14);
  }
}

// exp(-9.9318e-5 - x / 1) - 1
template <class R>
ISOKERN_INLINE R erfc_density(R x) {
  if constexpr (kIsSingle<R>) {
    // From -0.3467 to 0.3467, within 3e-09.
    return polynomial(x, -9.9312434e-05F, -0.9999007F, 0.49995023F, -0.16664831F, 0.04166503F, -0.008370019F,
                      0.0013778475F);
  } else {
    // From -0.3467 to 0.3467, within 4e-18.
    return polynomial(x, -9.931299283828206e-05, -0.9999006870071617, 0.49995034350358264,
                      -0.16665011450119158, 0.04166252862512378, -0.00833250572517425, 0.0013887509604276,
                      -0.00019839299121852009, 2.4799023229359992e-05, -2.7554745805800145e-06,
                      2.7629613590269764e-07, -2.503123470681013e-08);
  }
}

// 0.5 density(x) / tail(x) - x, for a normal law of variance 0.5
template <class R>
ISOKERN_INLINE Ratio<R> erfc_hazard(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 10.1, within 1e-09.
    return {polynomial(x, 0.43984336F, 0.3919319F, 0.18311523F, 0.046525046F, 0.005505649F),
            polynomial(x, 0.77960205F, 1.1968032F, 0.8823745F, 0.37663674F, 0.09308946F, 0.011010177F)};
  } else {
    // From 0 to 27.3, within 4e-18.
    return {polynomial(x, 0.3779973790651685, 0.6618083143170052, 0.5925576069219268, 0.34442379319940764,
                       0.14114623045875652, 0.041977385595468125, 0.00903555354394301, 0.0013589770089092177,
                       0.00013030256192953253, 6.140512794301649e-06),
            polynomial(x, 0.66998291015625, 1.6045437262894562, 1.9006611800899285, 1.4416488190929373,
                       0.7687917755279214, 0.2999725249543175, 0.08665431112474133, 0.01833171191234953,
                       0.002730235051599095, 0.0002606051237237855, 1.2281025589611918e-05)};
  }
}

// exp(6.7793e-6 - x / 2) - 1
template <class R>
ISOKERN_INLINE R ndtr_density(R x) {
  if constexpr (kIsSingle<R>) {
    // From -0.6934 to 0.6934, within 3e-09.
    return polynomial(x, 6.7798755e-06F, -0.5000034F, 0.12500082F, -0.020833235F, 0.0026043355F,
                      -0.00026161276F, 2.1540132e-05F);
  } else {
    // From -0.6934 to 0.6934, within 4e-18.
    return polynomial(x, 6.779318306729807e-06, -0.5000033896591534, 0.12500084741478878,
                      -0.020833474569131292, 0.0026041843211305326, -0.00026041843211626166,
                      2.1701536107060774e-05, -1.5501097034817364e-06, 9.688146310289634e-08,
                      -5.382346144154411e-09, 2.698488283849833e-10, -1.2231362858043313e-11);
  }
}

// 1 density(x) / tail(x) - x, for a normal law of variance 1
template <class R>
ISOKERN_INLINE Ratio<R> ndtr_hazard(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 14.2, within 8e-10.
    return {polynomial(x, 0.75950974F, 0.47836858F, 0.15795119F, 0.028355826F, 0.0023690735F),
            polynomial(x, 0.9519043F, 1.0330715F, 0.5384042F, 0.16242996F, 0.028367689F, 0.0023688367F)};
  } else {
    // From 0 to 38.6, within 5e-18.
    return {polynomial(x, 0.7221089030508354, 0.8943155083562485, 0.5663870608456855, 0.23286285054042893,
                       0.0675007540230226, 0.014200436121803614, 0.002162270553437232, 0.00023007449525037777,
                       1.5608425144051024e-05, 5.205282434755672e-07),
            polynomial(x, 0.905029296875, 1.5330353792506928, 1.2844056675764763, 0.6890608172300206,
                       0.25990576743784716, 0.07173161242964658, 0.014657463194573893, 0.002193487368175799,
                       0.00023111555242522717, 1.5608425136016584e-05, 5.205282435179397e-07)};
  }
}

// (1 erfinv(y) / y - its value at 0) / w, where x + 3 = w = -log(1 - y^2)
template <class R>
ISOKERN_INLINE R erfinv_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From -3 to 3.25, within 9e-09.
    return polynomial(x, 0.24577169F, -0.0013804275F, -0.0014525796F, 0.0002054608F, -3.4492398e-06F,
                      -3.0855942e-06F, 4.3776893e-07F, 3.3650476e-09F, -7.3705215e-09F, 6.436951e-10F);
  } else {
    // From -3 to 3.25, within 1e-17.
    return polynomial(
        x, 0.24577169367069063, -0.0013804298348441023, -0.0014525684620537947, 0.00020546222838138518,
        -3.466967989942836e-06, -3.0831515492749895e-06, 4.4504981891928476e-07, 1.6452017488133004e-09,
        -8.444644106945774e-09, 9.924886969925048e-10, 3.943712712575635e-11, -2.3621040112722624e-11,
        2.0971517624470508e-12, 2.0064754621172427e-13, -6.472806418318143e-14, 3.9245507735453895e-15,
        7.889801082829504e-16, -1.7061635059882029e-16, 4.516219271892606e-18, 2.706198101848707e-18,
        -3.5543599169080603e-19, -8.512825580625491e-21, 5.064971450676758e-21, -3.1124385697468016e-22);
  }
}

// (1.4142 erfinv(y) / y - its value at 0) / w, where x + 3 = w = -log(1 - y^2)
template <class R>
ISOKERN_INLINE R ndtri_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From -3 to 3.25, within 7e-09.
    return polynomial(x, 0.34757367F, -0.0019522207F, -0.0020542743F, 0.00029056857F, -4.8698557e-06F,
                      -4.365429e-06F, 6.1765337e-07F, 5.0995324e-09F, -1.0338907e-08F, 8.889585e-10F);
  } else {
    // From -3 to 3.25, within 5e-18.
    return polynomial(
        x, 0.34757366243649646, -0.0019522225943409814, -0.0020542420193119704, 0.0002905674699323564,
        -4.903033151489278e-06, -4.3602347358511534e-06, 6.293954895619103e-07, 2.326666653388818e-09,
        -1.1942530000922221e-08, 1.4035909496520856e-09, 5.577241226967138e-11, -3.340518070163128e-11,
        2.965853650808702e-12, 2.8375341328996034e-13, -9.154599870197578e-14, 5.551281655798759e-15,
        1.1166656252254182e-15, -2.4144905975801783e-16, 6.314418197073213e-18, 3.841384460787353e-18,
        -4.992590776476348e-19, -1.2748760662805271e-20, 7.093519259988342e-21, -4.249247430146104e-22);
  }
}

// erfinv(y) - s, where x + 4 = s = sqrt(-log(1 - y^2))
template <class R>
ISOKERN_INLINE R erfinv_tail(R x) {
  if constexpr (kIsSingle<R>) {
    // From -1.501 to 2.05, within 7e-09.
    return polynomial(x, -0.16021644F, 0.009495013F, 0.0012540112F, -0.00085461856F, 0.00029394822F,
                      -8.313813e-05F, 2.2774588e-05F, -5.724718e-06F, 2.7866474e-08F, 6.716258e-07F,
                      -1.5437631e-07F);
  } else {
    // From -1.501 to 2.05, within 2e-17.
    return polynomial(
        x, -0.16021641864382263, 0.009494924886731296, 0.0012536038929733526, -0.0008540437576635968,
        0.0002952773864747997, -8.433749463526328e-05, 2.1340589988516147e-05, -4.57929290157346e-06,
        5.857938846800898e-07, 1.5695375790981512e-07, -1.7056281854883338e-07, 8.408295996451975e-08,
        -2.709882575588998e-08, 4.2003179249700755e-09, 1.2764560357866334e-09, -1.2132756882663475e-09,
        4.618291566826795e-10, -8.422438842926026e-11, -1.3886021276704105e-11, 1.6544466746853974e-11,
        -5.7013021407949225e-12, 5.59651128447179e-13, 2.8705360646842913e-13, -1.2080493044266838e-13,
        1.844545702549304e-14, -1.0103439839812193e-15);
  }
}

// erfinv(y) - s, where x + 6 = s = sqrt(-log(1 - y^2))
template <class R>
ISOKERN_INLINE Ratio<R> erfinv_far_tail(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 4.2, within 1e-08.
    return {polynomial(x, -0.13994142F, -0.03677403F, -0.00027033442F),
            polynomial(x, 0.9989624F, 0.330992F, 0.021285808F)};
  } else {
    // From 0 to 21.3, within 1e-17.
    return {polynomial(x, -0.14005265516116439, -0.06511998824163999, -0.010783277179082307,
                       -0.0007822904206632788, -2.5007619865975067e-05, -3.12948196857604e-07,
                       -1.094951126986702e-09, -1.6687134087631613e-13),
            polynomial(x, 0.999755859375, 0.5334031146496443, 0.11017418150225847, 0.011031713651343348,
                       0.0005535907874758949, 1.313323741982681e-05, 1.2533232806622985e-07,
                       3.225072012270259e-10)};
  }
}

// lgamma(1 + x) / (x (x - 1))
template <class R>
ISOKERN_INLINE Ratio<R> lgamma_ratio(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 2, within 2e-09.
    return {polynomial(x, 0.57675767F, 0.72396487F, 0.23087457F, 0.014895391F),
            polynomial(x, 0.99920654F, 1.678786F, 0.84420675F, 0.13174097F, 0.0039352775F)};
  } else {
    // From 0 to 2, within 1e-17.
    return {
        polynomial(x, 0.5769690517634524, 1.5947905742201933, 1.6644930765698722, 0.8177029506425947,
                   0.19204322837849314, 0.01938425282105548, 0.0006156628750903534, 1.3535240983927605e-06),
        polynomial(x, 0.99957275390625, 3.1876078075037313, 3.968863868036799, 2.4439844563598068,
                   0.7785283128199385, 0.12249279520851175, 0.008205402216520944, 0.00015908985069431694)};
  }
}

// r (lgamma(r) - (r - 1/2) log(r) + r - log(2 pi) / 2), where x = 1 / r^2
template <class R>
ISOKERN_INLINE R stirling_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 0.1112, within 3e-09.
    return polynomial(x, 0.08333327F, -0.0027728097F, 0.0006972379F);
  } else {
    // From 0 to 0.1112, within 2e-17.
    return polynomial(x, 0.08333333333333193, -0.0027777777767947942, 0.0007936505901229069,
                      -0.0005952185740531277, 0.0008407031494104549, -0.0018826776797906271,
                      0.005643329687888889, -0.017756694030521707, 0.04348708811545098, -0.05500474854871839);
  }
}

// (scaled_sinpi(r) - r) / r^3, where x = r^2
template <class R>
ISOKERN_INLINE R scaled_sinpi_series(R x) {
  if constexpr (kIsSingle<R>) {
    // From 0 to 0.25, within 6e-09.
    return polynomial(x, -1.6449333F, 0.81171596F, -0.19044463F, 0.024719823F);
  } else {
    // From 0 to 0.25, within 3e-19.
    return polynomial(x, -1.6449340668482264, 0.8117424252833462, -0.19075182412167532, 0.026147847807942843,
                      -0.00234608091329369, 0.00014842791659692623, -6.9722673832698995e-06,
                      2.451833821377716e-07);
  }
}

// Near the reciprocal of each piece of [47/64, 47/32), and so short that the product less 1 is exact. The
// pieces are centred on the numbers of five bits.
template <class R>
ISOKERN_INLINE R piece_reciprocal(Like<R, uint32_t> index) {
  if constexpr (kIsSingle<R>) {
    static constexpr float kTable[] = {1.34375F,  1.28125F,  1.21875F, 1.1875F, 1.15625F,  1.09375F,
                                       1.0625F,   1.03125F,  1.0F,     0.9375F, 0.890625F, 0.84375F,
                                       0.796875F, 0.765625F, 0.71875F, 0.6875F};
    return lookup(kTable, index);
  } else {
    static constexpr double kTable[] = {1.34375,  1.28125,  1.21875, 1.1875, 1.15625,  1.09375,
                                        1.0625,   1.03125,  1.0,     0.9375, 0.890625, 0.84375,
                                        0.796875, 0.765625, 0.71875, 0.6875};
    return lookup(kTable, index);
  }
}

// Minus its logarithm, with as many bits as kLn2Head.
template <class R>
ISOKERN_INLINE R piece_log_head(Like<R, uint32_t> index) {
  if constexpr (kIsSingle<R>) {
    static constexpr float kTable[] = {-0.2954712F,  -0.24783325F, -0.1978302F,  -0.17184448F,
                                       -0.14518738F, -0.08961487F, -0.06062317F, -0.030776978F,
                                       0.0F,         0.06454468F,  0.11582947F,  0.16990662F,
                                       0.22705078F,  0.26705933F,  0.33024597F,  0.37469482F};
    return lookup(kTable, index);
  } else {
    static constexpr double kTable[] = {-0.2954642128938758,  -0.2478361639045943,  -0.19782574332998593,
                                        -0.17185025692674571, -0.14518200984457508, -0.08961215868976069,
                                        -0.06062462181648698, -0.03077165866670839, 0.0,
                                        0.0645385211375924,   0.11583181552509814,  0.16989903679541385,
                                        0.22705745063535687,  0.2670627852489815,   0.33024168687052224,
                                        0.3746934494413381};
    return lookup(kTable, index);
  }
}

// What that leaves out.
template <class R>
ISOKERN_INLINE R piece_log_rest(Like<R, uint32_t> index) {
  if constexpr (kIsSingle<R>) {
    static constexpr float kTable[] = {6.9785124e-06F, -2.9119515e-06F, 4.4568656e-06F,  -5.7745046e-06F,
                                       5.368085e-06F,  2.7094743e-06F,  -1.4528712e-06F, 5.3188724e-06F,
                                       0.0F,           -6.156597e-06F,  2.3477517e-06F,  -7.5794155e-06F,
                                       6.669385e-06F,  3.459077e-06F,   -4.284809e-06F,  -1.3747773e-06F};
    return lookup(kTable, index);
  } else {
    static constexpr double kTable[] = {
        3.993416384387844e-14,   1.3029797173308663e-14, 6.604544877082384e-14,
        8.649239607212071e-14,   7.718001336828099e-14,  7.355770219435029e-14,
        5.213620639136504e-14,   -4.529814257790929e-14, 0.0,
        -2.1225608044809997e-14, 2.3568822182038756e-14, -1.6376276414097503e-14,
        -1.078736749871691e-14,  6.371947269815667e-14,  5.4612144489920215e-14,
        7.260466149925637e-14};
    return lookup(kTable, index);
  }
}

// The bits of 2 / pi, from the word before the point.
template <class R>
ISOKERN_INLINE Bits<R> two_over_pi_word(Like<R, uint32_t> index) {
  if constexpr (kIsSingle<R>) {
    static constexpr uint32_t kTable[] = {0x00000000, 0xA2F9836E, 0x4E441529, 0xFC2757D1,
                                          0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB};
    return lookup(kTable, index);
  } else {
    static constexpr uint64_t kTable[] = {
        0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561,
        0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484, 0xE99C7026B45F7E41,
        0x3991D639835339F4, 0x9C845F8BBDF9283B, 0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7,
        0x4F463F669E5FEA2D, 0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB};
    return lookup(kTable, index);
  }
}

}  // namespace isokern::detail::math
